package dev.lockstep.server;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.Maps;
import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.AlterTopicRequest;
import dev.lockstep.api.v1.CompactRequest;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.GetRequest;
import dev.lockstep.api.v1.GetResponse;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.ReplicaCheck;
import dev.lockstep.api.v1.TransferLeaderRequest;
import dev.lockstep.api.v1.TrimRequest;
import dev.lockstep.api.v1.VerifyRequest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.awaitility.core.ConditionFactory;

/** A topic of one partition and three replicas, used through plain calls. */
public record KeyedTopic(LocalCluster cluster, String name) {
  private static final AtomicInteger TOPICS = new AtomicInteger();

  /** The settings are keys and values in turn. */
  public static KeyedTopic create(LocalCluster cluster, String... settings) {
    var topic = new KeyedTopic(cluster, "keyed-" + TOPICS.incrementAndGet());
    topic
        .admin()
        .createTopic(
            CreateTopicRequest.newBuilder()
                .setName(topic.name)
                .putAllSettings(pairs(settings))
                .build());
    cluster.awaitInSync(topic.name);
    return topic;
  }

  public static ConditionFactory eventually() {
    return await().atMost(PATIENCE).pollInterval(Duration.ofMillis(25));
  }

  /** A null value makes a tombstone. */
  public static Record keyed(String key, String value) {
    Record.Builder record = Record.newBuilder().setKey(ByteString.copyFromUtf8(key));
    return (value == null ? record : record.setValue(ByteString.copyFromUtf8(value))).build();
  }

  public LogGrpc.LogBlockingStub log() {
    return cluster.log(cluster.anyRunning());
  }

  public AdminGrpc.AdminBlockingStub admin() {
    return cluster.admin(cluster.anyRunning());
  }

  public void alter(String... settings) {
    admin()
        .alterTopic(
            AlterTopicRequest.newBuilder().setName(name).putAllSet(pairs(settings)).build());
  }

  public ProduceRequest.Builder batch(Record... records) {
    return ProduceRequest.newBuilder().setTopic(name).addAllRecords(List.of(records));
  }

  public long put(String key, String value) {
    return log().produce(batch(keyed(key, value)).build()).getBaseOffset();
  }

  public Optional<Record> get(String key) {
    GetResponse response =
        log()
            .get(
                GetRequest.newBuilder()
                    .setTopic(name)
                    .setKey(ByteString.copyFromUtf8(key))
                    .build());
    return response.hasRecord() ? Optional.of(response.getRecord()) : Optional.empty();
  }

  public long requestRound() {
    return admin().compact(CompactRequest.newBuilder().setTopic(name).build()).getTicket();
  }

  public void compact() {
    long ticket = requestRound();
    eventually().until(() -> status().getCompaction().getCompletedTicket() >= ticket);
  }

  public long trim(long before) {
    return admin()
        .trim(TrimRequest.newBuilder().setTopic(name).setBeforeOffset(before).build())
        .getStartOffset();
  }

  /** By node. */
  public Map<String, ReplicaCheck> verify() {
    return Maps.uniqueIndex(
        admin().verify(VerifyRequest.newBuilder().setTopic(name).build()).getReplicasList(),
        ReplicaCheck::getNode);
  }

  public PartitionStatus status() {
    return cluster.describe(name).get(0);
  }

  public String leader() {
    return cluster.awaitLeader(name, 0);
  }

  public String follower() {
    return cluster.namesExcept(leader()).get(0);
  }

  public void moveLeaderTo(String node) {
    eventually()
        .ignoreExceptions()
        .until(
            () ->
                admin()
                        .transferLeader(
                            TransferLeaderRequest.newBuilder().setTopic(name).setTo(node).build())
                    != null);
  }

  /** From the earliest record; the leader's copy if {@code replica} is empty. */
  public List<Record> records(String replica) {
    var records = new ArrayList<Record>();
    Position.Builder position = Position.newBuilder().setTopic(name);
    FetchResponse page;
    do {
      page =
          log().fetch(FetchRequest.newBuilder().setPosition(position).setReplica(replica).build());
      records.addAll(page.getRecordsList());
      position.setOffset(page.getNextOffset()).setCursor(page.getCursor());
    } while (page.getNextOffset() < page.getEndOffset());
    return records;
  }

  /** Each record as "offset key=value", or "offset key" for a tombstone. */
  public List<String> lines(String replica) {
    return records(replica).stream()
        .map(
            record ->
                "%s %s%s"
                    .formatted(
                        record.getOffset(),
                        record.getKey().toStringUtf8(),
                        record.hasValue() ? "=" + record.getValue().toStringUtf8() : ""))
        .toList();
  }

  public void awaitOnEveryReplica(List<String> lines) {
    for (String node : cluster.names()) {
      eventually()
          .ignoreExceptions()
          .untilAsserted(() -> assertThat(lines(node)).as(node).isEqualTo(lines));
    }
  }

  private static Map<String, String> pairs(String... keysAndValues) {
    var pairs = new HashMap<String, String>();
    for (int i = 0; i < keysAndValues.length; i += 2) {
      pairs.put(keysAndValues[i], keysAndValues[i + 1]);
    }
    return pairs;
  }
}

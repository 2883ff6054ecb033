package dev.lockstep.server.listener.grpc;

import static dev.lockstep.api.v1.OffsetKind.OFFSET_KIND_EARLIEST;
import static dev.lockstep.api.v1.OffsetKind.OFFSET_KIND_LATEST;
import static dev.lockstep.api.v1.OffsetKind.OFFSET_KIND_TIME;
import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;
import static dev.lockstep.api.v1.Reason.REASON_NOT_LEADER;
import static dev.lockstep.api.v1.Reason.REASON_NO_LEADER;
import static dev.lockstep.api.v1.Reason.REASON_OFFSET_OUT_OF_RANGE;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_PARTITION;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_REPLICA;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_TOPIC;
import static dev.lockstep.server.LocalCluster.PATIENCE;
import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.fetch;
import static dev.lockstep.server.PlainCalls.readAll;
import static dev.lockstep.server.PlainCalls.record;
import static dev.lockstep.server.PlainCalls.values;
import static io.grpc.Status.Code.INVALID_ARGUMENT;
import static io.grpc.Status.Code.NOT_FOUND;
import static io.grpc.Status.Code.OUT_OF_RANGE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Acks;
import dev.lockstep.api.v1.ConsumeRequest;
import dev.lockstep.api.v1.ConsumeResponse;
import dev.lockstep.api.v1.ConsumeResponse.Part;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.GetOffsetRequest;
import dev.lockstep.api.v1.GetRoutesRequest;
import dev.lockstep.api.v1.GetRoutesResponse;
import dev.lockstep.api.v1.Header;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.NodeAddress;
import dev.lockstep.api.v1.OffsetKind;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.ProduceStreamRequest;
import dev.lockstep.api.v1.ProduceStreamResponse;
import dev.lockstep.api.v1.ProduceStreamResponse.Result;
import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RegisterProducerRequest;
import dev.lockstep.api.v1.TransferLeaderRequest;
import dev.lockstep.server.OnThreeNodes;
import dev.lockstep.wire.KeyPartitioner;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class LogApiTest extends OnThreeNodes {
  @Test
  void everyNodeTakesEveryUnaryCall() {
    String topic = newTopic(1);
    var written = new ArrayList<String>();
    for (String node : cluster.names()) {
      var log = cluster.log(node);
      ProduceRequest request =
          batch(topic, node).setProducer(newProducer(node)).setAcks(Acks.ACKS_ALL).build();
      assertThat(log.produce(request).getBaseOffset()).isEqualTo(written.size());
      written.add(node);

      assertThat(log.produce(request).getDuplicate()).isTrue();
      assertThat(values(readAll(log, topic, 0, ""))).isEqualTo(written);
      assertThat(log.getOffset(offset(topic, OFFSET_KIND_LATEST).build()).getOffset())
          .isEqualTo(written.size());
      GetRoutesResponse routes =
          log.getRoutes(GetRoutesRequest.newBuilder().addTopics(topic).addTopics("absent").build());
      assertThat(routes.getNodesList()).map(NodeAddress::getAddress).isEqualTo(cluster.servers());
      assertThat(routes.getTopics(0).getPartitions(0).getLeader())
          .isEqualTo(cluster.awaitLeader(topic, 0));
      assertThat(routes.getTopics(1).getError().getReason()).isEqualTo(REASON_UNKNOWN_TOPIC);
    }
    cluster.awaitInSync(topic);
    for (String replica : cluster.names()) {
      assertThat(values(readAll(cluster.log("n1"), topic, 0, replica))).isEqualTo(written);
    }
    assertRefused(
        NOT_FOUND, REASON_UNKNOWN_REPLICA, () -> readAll(cluster.log("n1"), topic, 0, "n9"));
    assertRefused(
        NOT_FOUND, REASON_UNKNOWN_PARTITION, () -> readAll(cluster.log("n1"), topic, 1, ""));
  }

  @Test
  void absentAndEmptyStayDifferent() {
    String topic = newTopic(1);
    Header absent = Header.newBuilder().setKey("h").build();
    List<Record> records =
        List.of(
            Record.newBuilder().setOffset(0).setTimestampMs(0).build(),
            Record.newBuilder()
                .setOffset(1)
                .setTimestampMs(7)
                .setKey(ByteString.EMPTY)
                .setValue(ByteString.EMPTY)
                .addHeaders(absent)
                .addHeaders(absent.toBuilder().setValue(ByteString.EMPTY))
                .build());

    cluster.log("n1").produce(batch(topic).addAllRecords(records).build());

    assertThat(readAll(cluster.log("n2"), topic, 0, "")).isEqualTo(records);
  }

  @Test
  void keysChooseThePartitionAndMustAgree() {
    String topic = newTopic(3);
    var together = batch(topic).clearPartition();
    for (int i = 0; i < 10; i++) {
      Record keyed = Record.newBuilder().setKey(ByteString.copyFromUtf8("key-" + i)).build();
      together.addRecords(keyed);
      assertThat(
              cluster
                  .log("n1")
                  .produce(batch(topic).clearPartition().addRecords(keyed).build())
                  .getPartition())
          .isEqualTo(KeyPartitioner.partitionOf(keyed.getKey().asReadOnlyByteBuffer(), 3));
    }
    assertRefused(
        INVALID_ARGUMENT,
        REASON_INVALID_REQUEST,
        () -> cluster.log("n1").produce(together.build()));
  }

  @Test
  void aLongPollReturnsTheRecordThatComesLater() throws Exception {
    String topic = newTopic(1);
    var poll =
        LogGrpc.newFutureStub(cluster.channel(follower(topic)))
            .fetch(fetch(topic, 0, 0).setMaxWaitMs(30_000).build());
    assertThat(
            cluster.log("n1").fetch(fetch(topic, 0, 0).setMaxWaitMs(200).build()).getRecordsList())
        .isEmpty();

    cluster.log("n1").produce(batch(topic, "late").build());

    assertThat(values(poll.get().getRecordsList())).containsExactly("late");
  }

  @Test
  void offsetsAreFoundByTimeAndRefusedOutOfRange() {
    String topic = newTopic(1);
    var log = cluster.log(follower(topic));
    var request = batch(topic);
    LongStream.of(100, 300, 200)
        .forEach(time -> request.addRecords(record("").toBuilder().setTimestampMs(time)));
    log.produce(request.build());

    assertThat(
            LongStream.of(0, 100, 101, 300, 301)
                .map(
                    time ->
                        log.getOffset(offset(topic, OFFSET_KIND_TIME).setTimestampMs(time).build())
                            .getOffset()))
        .containsExactly(0L, 0L, 1L, 1L, 3L);
    assertThat(log.getOffset(offset(topic, OFFSET_KIND_EARLIEST).build()).getOffset()).isZero();
    assertRefused(
        INVALID_ARGUMENT,
        REASON_INVALID_REQUEST,
        () -> log.getOffset(offset(topic, OFFSET_KIND_TIME).build()));
    cluster.awaitInSync(topic);
    for (String replica : List.of("", follower(topic))) {
      for (long outside : List.of(-1L, 4L)) {
        ErrorDetail refusal =
            assertRefused(
                OUT_OF_RANGE,
                REASON_OFFSET_OUT_OF_RANGE,
                () -> log.fetch(fetch(topic, 0, outside).setReplica(replica).build()));
        assertThat(refusal.hasStartOffset()).isTrue();
        assertThat(refusal.getEndOffset()).isEqualTo(3);
      }
    }
  }

  @Test
  void aStreamKeepsOrderAndOutlivesItsBadItems() {
    String topic = newTopic(1);
    var requests = new ArrayList<ProduceRequest.Builder>();
    for (int i = 0; i < 100; i++) {
      requests.add(batch(i % 2 == 0 ? topic : "absent", "value"));
    }

    List<Result> results = stream(cluster.awaitLeader(topic, 0), requests);

    assertThat(results).hasSize(100);
    for (Result result : results) {
      if (result.getId() % 2 == 0) {
        assertThat(result.getResponse().getBaseOffset()).isEqualTo(result.getId() / 2);
      } else {
        assertThat(result.getError().getReason()).isEqualTo(REASON_UNKNOWN_TOPIC);
      }
    }
    ErrorDetail misdirected =
        stream(follower(topic), List.of(batch(topic, "value"))).get(0).getError();
    assertThat(misdirected.getOutcome()).isEqualTo(OUTCOME_NOT_WRITTEN);
    assertThat(misdirected.getLeader().getNode()).isEqualTo(cluster.awaitLeader(topic, 0));
  }

  @Test
  void aProducerIdThatWasNeverIssuedIsRefused() {
    String topic = newTopic(1);
    var madeUp =
        batch(topic, "value")
            .setProducer(ProducerSequence.newBuilder().setProducerId(Long.MAX_VALUE));

    ErrorDetail refusal =
        assertRefused(
            INVALID_ARGUMENT,
            REASON_INVALID_REQUEST,
            () -> cluster.log("n1").produce(madeUp.build()));

    assertThat(stream(cluster.awaitLeader(topic, 0), List.of(madeUp)).get(0).getError())
        .isEqualTo(refusal);
    assertThat(readAll(cluster.log("n1"), topic, 0, "")).isEmpty();
  }

  @Test
  void consumeSendsRecordsThenHeartbeatsThenTheNewLeader() {
    String topic = newTopic(1);
    String leader = cluster.awaitLeader(topic, 0);
    String successor = follower(topic);
    var received = new Received<ConsumeResponse>();
    LogGrpc.newStub(cluster.channel(leader))
        .consume(
            ConsumeRequest.newBuilder()
                .addPositions(Position.newBuilder().setTopic(topic))
                .addPositions(Position.newBuilder().setTopic("absent"))
                .addPositions(Position.newBuilder().setTopic(topic).setOffset(99))
                .build(),
            received);

    cluster.log(leader).produce(batch(topic, "first", "second").build());
    await()
        .atMost(PATIENCE)
        .until(() -> received.messages.contains(ConsumeResponse.getDefaultInstance()));
    cluster
        .admin(leader)
        .transferLeader(
            TransferLeaderRequest.newBuilder().setTopic(topic).setTo(successor).build());

    List<Part> parts =
        received.awaitEnd().stream().flatMap(message -> message.getPartsList().stream()).toList();
    assertThat(
            values(
                parts.stream()
                    .flatMap(part -> part.getRecords().getRecordsList().stream())
                    .toList()))
        .containsExactly("first", "second");
    Map<Integer, Reason> endings = new HashMap<>();
    parts.forEach(part -> endings.put(part.getPositionIndex(), part.getError().getReason()));
    assertThat(endings)
        .containsEntry(1, REASON_UNKNOWN_TOPIC)
        .containsEntry(2, REASON_OFFSET_OUT_OF_RANGE);
    assertThat(endings.get(0)).isIn(REASON_NOT_LEADER, REASON_NO_LEADER);
  }

  private static List<Result> stream(String node, List<ProduceRequest.Builder> requests) {
    var received = new Received<ProduceStreamResponse>();
    var stream = LogGrpc.newStub(cluster.channel(node)).produceStream(received);
    for (int id = 0; id < requests.size(); id++) {
      var item = ProduceStreamRequest.Item.newBuilder().setId(id).setRequest(requests.get(id));
      stream.onNext(ProduceStreamRequest.newBuilder().addItems(item).build());
    }
    stream.onCompleted();
    return received.awaitEnd().stream()
        .flatMap(message -> message.getResultsList().stream())
        .toList();
  }

  private static ProducerSequence.Builder newProducer(String node) {
    return ProducerSequence.newBuilder()
        .setProducerId(
            cluster
                .log(node)
                .registerProducer(RegisterProducerRequest.getDefaultInstance())
                .getProducerId());
  }

  private static GetOffsetRequest.Builder offset(String topic, OffsetKind kind) {
    return GetOffsetRequest.newBuilder().setTopic(topic).setKind(kind);
  }

  private static String follower(String topic) {
    return cluster.namesExcept(cluster.awaitLeader(topic, 0)).get(0);
  }
}

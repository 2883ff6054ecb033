package dev.lockstep.lab.explore.workload;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Sets;
import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Acks;
import dev.lockstep.api.v1.Outcome;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.Record;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.driver.lockstep.Endpoint;
import dev.lockstep.lab.explore.cluster.KafkaEndpoint;
import dev.lockstep.lab.history.Invocation;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.history.Write;
import dev.lockstep.wire.GrpcErrors;
import io.grpc.StatusRuntimeException;
import java.util.Optional;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** A client that sends one record at a time, once, and records the outcome. */
public final class BlockingWriter {
  private static final int KEYS = 2;
  private static final int WRITES_PER_TOMBSTONE = 3;

  /** Kafka's clients take these to mean that the batch is not stored. */
  private static final ImmutableSet<Errors> KAFKA_REFUSALS =
      Sets.immutableEnumSet(
          Errors.NOT_LEADER_OR_FOLLOWER,
          Errors.NOT_ENOUGH_REPLICAS,
          Errors.UNKNOWN_TOPIC_OR_PARTITION);

  private final String name;
  private final TopicLayout layout;
  private final Recorder recorder;
  private int sent;

  /** A write of unknown outcome may land after later ones, which are therefore another writer's. */
  private int unknownOutcomes;

  public BlockingWriter(String name, TopicLayout layout, Recorder recorder) {
    this.name = name;
    this.layout = layout;
    this.recorder = recorder;
  }

  /** To each partition in turn. Throws unless it is acknowledged. */
  public Invocation write(Endpoint through, Acks acks) {
    return send(through, next(), acks);
  }

  /**
   * The same in Kafka's protocol, in which only a partition's leader takes it. Returns whether it
   * did.
   */
  public boolean write(KafkaEndpoint through) {
    Invocation invocation = next();
    Header[] headers = {new RecordHeader(Invocation.ID_HEADER, invocation.idBytes())};
    var record =
        new SimpleRecord(
            System.currentTimeMillis(), invocation.keyBytes(), invocation.value(), headers);
    try {
      var answer =
          through.produce(
              invocation.partition(),
              MemoryRecords.withRecords(Compression.NONE, record),
              /* transactionalId= */ null);
      Errors error = Errors.forCode(answer.errorCode());
      if (error == Errors.NONE) {
        recorder.acknowledge(invocation, answer.baseOffset());
        return true;
      }
      fail(invocation, KAFKA_REFUSALS.contains(error));
    } catch (StatusRuntimeException unanswered) {
      fail(invocation, /* refused= */ false);
    }
    return false;
  }

  /** Of a size that is kept in the journal alone. */
  public Invocation writeLarge(Endpoint through) {
    return send(through, invoke(Invocation.LARGE_KEY, /* tombstone= */ false), Acks.ACKS_MAJORITY);
  }

  private Invocation next() {
    String key = identity() + "-" + sent / layout.partitions() % KEYS;
    boolean tombstone =
        layout.policy().compacted() && sent % WRITES_PER_TOMBSTONE == WRITES_PER_TOMBSTONE - 1;
    return invoke(key, tombstone);
  }

  private Invocation invoke(String key, boolean tombstone) {
    return recorder.invoke(
        identity(), layout.all().get(sent++ % layout.partitions()), key, tombstone);
  }

  private Invocation send(Endpoint through, Invocation invocation, Acks acks) {
    TopicPartition partition = invocation.partition();
    Record.Builder record = Record.newBuilder().setKey(ByteString.copyFrom(invocation.keyBytes()));
    record
        .addHeadersBuilder()
        .setKey(Invocation.ID_HEADER)
        .setValue(ByteString.copyFrom(invocation.idBytes()));
    Optional.ofNullable(invocation.value()).map(ByteString::copyFrom).ifPresent(record::setValue);
    var request =
        ProduceRequest.newBuilder()
            .setTopic(partition.topic())
            .setPartition(partition.partition())
            .setAcks(acks)
            .addRecords(record);
    try {
      recorder.acknowledge(invocation, through.log().produce(request.build()).getBaseOffset());
      return invocation;
    } catch (StatusRuntimeException e) {
      boolean refused =
          GrpcErrors.detailOf(e)
              .filter(why -> why.getOutcome() == Outcome.OUTCOME_NOT_WRITTEN)
              .isPresent();
      fail(invocation, refused);
      throw e;
    }
  }

  private void fail(Invocation invocation, boolean refused) {
    recorder.fail(invocation, refused ? Write.Outcome.NOT_WRITTEN : Write.Outcome.UNKNOWN);
    unknownOutcomes += refused ? 0 : 1;
  }

  private String identity() {
    return name + "." + unknownOutcomes;
  }
}

package dev.lockstep.lab.explore.workload;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Acks;
import dev.lockstep.api.v1.Outcome;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.Record;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.driver.lockstep.Endpoint;
import dev.lockstep.lab.history.Invocation;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.history.Write;
import dev.lockstep.wire.GrpcErrors;
import io.grpc.StatusRuntimeException;
import java.util.Optional;

/** A client that sends one record at a time, once, and records the outcome. */
public final class BlockingWriter {
  private static final int KEYS = 2;
  private static final int WRITES_PER_TOMBSTONE = 3;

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
    String key = identity() + "-" + sent / layout.partitions() % KEYS;
    boolean tombstone =
        layout.policy().compacted() && sent % WRITES_PER_TOMBSTONE == WRITES_PER_TOMBSTONE - 1;
    return send(through, key, tombstone, acks);
  }

  /** Of a size that is kept in the journal alone. */
  public Invocation writeLarge(Endpoint through) {
    return send(through, Invocation.LARGE_KEY, /* tombstone= */ false, Acks.ACKS_MAJORITY);
  }

  private Invocation send(Endpoint through, String key, boolean tombstone, Acks acks) {
    TopicPartition partition = layout.all().get(sent++ % layout.partitions());
    Invocation invocation = recorder.invoke(identity(), partition, key, tombstone);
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
      recorder.fail(invocation, refused ? Write.Outcome.NOT_WRITTEN : Write.Outcome.UNKNOWN);
      unknownOutcomes += refused ? 0 : 1;
      throw e;
    }
  }

  private String identity() {
    return name + "." + unknownOutcomes;
  }
}

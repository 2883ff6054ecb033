package dev.lockstep.lab.explore.workload;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Acks;
import dev.lockstep.api.v1.Outcome;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.Record;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.explore.cluster.Endpoint;
import dev.lockstep.lab.history.Intent;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.history.Write;
import dev.lockstep.wire.ApiException;
import io.grpc.StatusRuntimeException;
import java.util.Optional;

/** A client that sends one record at a time, once, and takes down what it is told. */
public final class Writer {
  private static final int KEYS = 2;
  private static final int WRITES_PER_TOMBSTONE = 3;

  private final String name;
  private final Layout layout;
  private final Recorder recorder;
  private int sent;

  /** A write of unknown outcome may land after later ones, which are therefore another writer's. */
  private int unknownOutcomes;

  Writer(String name, Layout layout, Recorder recorder) {
    this.name = name;
    this.layout = layout;
    this.recorder = recorder;
  }

  /** To each partition in turn. Throws unless it is acknowledged. */
  public Intent write(Endpoint through, Acks acks) {
    String key = identity() + "-" + sent / layout.partitions() % KEYS;
    boolean tombstone =
        layout.policy().compacted() && sent % WRITES_PER_TOMBSTONE == WRITES_PER_TOMBSTONE - 1;
    return send(through, key, tombstone, acks);
  }

  /** Of a size that is kept in the journal alone. */
  public Intent writeLarge(Endpoint through) {
    return send(through, Intent.LARGE_KEY, /* tombstone= */ false, Acks.ACKS_MAJORITY);
  }

  private Intent send(Endpoint through, String key, boolean tombstone, Acks acks) {
    TopicPartition partition = layout.all().get(sent++ % layout.partitions());
    Intent intent = recorder.intend(identity(), partition, key, tombstone, Optional.empty());
    Record.Builder record = Record.newBuilder().setKey(ByteString.copyFrom(intent.keyBytes()));
    record
        .addHeadersBuilder()
        .setKey(Intent.ID_HEADER)
        .setValue(ByteString.copyFrom(intent.idBytes()));
    Optional.ofNullable(intent.value()).map(ByteString::copyFrom).ifPresent(record::setValue);
    var request =
        ProduceRequest.newBuilder()
            .setTopic(partition.topic())
            .setPartition(partition.partition())
            .setAcks(acks)
            .addRecords(record);
    try {
      recorder.settle(
          intent, Write.Fate.ACKNOWLEDGED, through.log().produce(request.build()).getBaseOffset());
      return intent;
    } catch (StatusRuntimeException e) {
      boolean refused =
          ApiException.detailOf(e)
              .filter(why -> why.getOutcome() == Outcome.OUTCOME_NOT_WRITTEN)
              .isPresent();
      recorder.settle(
          intent, refused ? Write.Fate.NOT_WRITTEN : Write.Fate.UNKNOWN, Write.NO_OFFSET);
      unknownOutcomes += refused ? 0 : 1;
      throw e;
    }
  }

  private String identity() {
    return name + "." + unknownOutcomes;
  }
}

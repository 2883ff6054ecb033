package dev.lockstep.statemachine.partition;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.SetRestoringRequest;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.Expire;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Policy;
import dev.lockstep.internal.state.RestoreBatches;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.statemachine.replica.Commands;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

class RestoredAgeTest {
  private static final long RETENTION_MS = 10;

  @Test
  void retentionCountsFromTheOpeningHoweverLongTheRestoreTook() throws IOException {
    try (var partition = new StoredPartition()) {
      var chunk = RestoreBatches.newBuilder().setNextOffset(1);
      chunk.getSourceBuilder().setId("backup").setEndOffset(1);
      chunk.addBatchesBuilder().getHeaderBuilder().setRecordCount(1);
      var policy = Policy.newBuilder().setRevision(1).setRetentionMs(RETENTION_MS);
      var expire = Operation.newBuilder().setExpire(Expire.getDefaultInstance());
      startAfter(partition, 0, Operation.newBuilder().setConfigure(policy));
      startAfter(partition, 0, Operation.newBuilder().setRestoreBatches(chunk));
      assertThat(startAfter(partition, 1000, expire)).isZero();

      startAfter(
          partition,
          1000,
          Operation.newBuilder().setSetRestoring(SetRestoringRequest.getDefaultInstance()));

      assertThat(startAfter(partition, 1000 + RETENTION_MS, expire)).isZero();
      assertThat(startAfter(partition, 1001 + RETENTION_MS, expire)).isEqualTo(1);
    }
  }

  private static long startAfter(
      StoredPartition partition, long timeMs, Operation.Builder operation) {
    var command =
        Command.newBuilder().setLevel(CommandLevels.V3).setTimeMs(timeMs).addOperations(operation);
    partition.apply(Commands.encode(command.build(), List.of(ByteString.EMPTY)));
    try (LogReader reader = partition.reader()) {
      return reader.startOffset();
    }
  }
}

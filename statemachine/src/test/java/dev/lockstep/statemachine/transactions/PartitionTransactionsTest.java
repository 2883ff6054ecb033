package dev.lockstep.statemachine.transactions;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.Transaction;
import dev.lockstep.internal.state.Enlistment;
import dev.lockstep.internal.state.Fate;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.Marker;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.store.StateStore;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PartitionTransactionsTest {
  private final RowBatch rows = new RowBatch();

  @Test
  void theLast1024MarkersAreKeptAndAWriteDelayedPastAnOlderOneIsStillRefused(
      @TempDir Path directory) {
    try (StateStore store =
            StateStore.open(directory.resolve("state"), "test", 16 << 20, failure -> {});
        RowCursor empty = store.keyspace(1).cursor()) {
      var transactions = new PartitionTransactions(empty, LogHead.newBuilder());
      Transaction first =
          Transaction.newBuilder().setTransactionalId("id").setProducerId(1).build();
      for (int producer = 1; producer <= 1024; producer++) {
        mark(transactions, producer);
      }
      assertThat(transactions.refusal(first, askedAt(2000))).isPresent();

      mark(transactions, 1025);

      assertThat(transactions.refusal(first, askedAt(0))).isPresent();
      // Now it is the coordinator's later answer that counts.
      assertThat(transactions.refusal(first, askedAt(2000))).isEmpty();
    }
  }

  private void mark(PartitionTransactions transactions, int producer) {
    Marker marker =
        Marker.newBuilder().setProducerId(producer).setFate(Fate.FATE_COMMITTED).build();
    transactions.mark(marker, /* index= */ producer, rows);
  }

  private static Enlistment askedAt(long index) {
    return Enlistment.newBuilder().setDeadlineMs(1).setAskedAtIndex(index).build();
  }
}

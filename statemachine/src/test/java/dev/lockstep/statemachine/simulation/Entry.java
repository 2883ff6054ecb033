package dev.lockstep.statemachine.simulation;

import com.google.protobuf.ByteString;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.partition.PartitionLog;
import dev.lockstep.statemachine.replica.Payload;
import java.util.List;

/** An entry of the Raft log that all members share. */
sealed interface Entry {
  List<Verdict> applyTo(PartitionLog log, long index);

  record Work(long term, ByteString command) implements Entry {
    @Override
    public List<Verdict> applyTo(PartitionLog log, long index) {
      return log.apply(term, index, new Payload(command, MemoryJournal.addressOf(index)));
    }
  }

  record Configuration(long term, Membership membership) implements Entry {
    @Override
    public List<Verdict> applyTo(PartitionLog log, long index) {
      log.applyMembership(term, index, membership);
      return List.of();
    }
  }
}

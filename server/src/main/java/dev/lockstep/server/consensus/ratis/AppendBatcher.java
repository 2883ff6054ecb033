package dev.lockstep.server.consensus.ratis;

import dev.lockstep.internal.peer.AppendCall;
import dev.lockstep.internal.peer.Entry;
import dev.lockstep.server.storage.journal.GroupLog;
import dev.lockstep.server.storage.journal.LogPosition;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.function.LongSupplier;

/** Cuts a leader's log into the calls of one term. When to send them is the appender's matter. */
record AppendBatcher(
    RatisLeadership leadership, GroupLog log, long term, LongSupplier commitIndex) {
  private static final int TARGET_BYTES = 1 << 20;

  /** Counted for each entry beside its data, so that many tiny ones fill a call too. */
  private static final int ENTRY_OVERHEAD_BYTES = 128;

  /** One call's worth of entries, or as many as the source has in a row. */
  static List<Entry> gather(long firstIndex, long lastIndex, LongFunction<Optional<Entry>> source) {
    var entries = new ArrayList<Entry>();
    for (long bytes = 0; bytes < TARGET_BYTES && firstIndex + entries.size() <= lastIndex; ) {
      Optional<Entry> entry = source.apply(firstIndex + entries.size());
      if (entry.isEmpty()) {
        break;
      }
      entries.add(entry.get());
      bytes += entry.get().getData().size() + ENTRY_OVERHEAD_BYTES;
    }
    return entries;
  }

  /** If the log no longer reaches that far back, a call that asks about its first position. */
  AppendCall after(long previousIndex, List<Entry> entries) {
    var call =
        AppendCall.newBuilder()
            .setGroup(leadership.group())
            .setTerm(term)
            .setReplicatedIndex(leadership.replicatedIndex());
    var previous = new LogPosition(log.termAt(previousIndex), previousIndex);
    if (previous.term() == GroupLog.NO_TERM) {
      previous = log.base();
      call.setLogStartsHere(true);
    } else {
      call.addAllEntries(entries);
    }
    return call.setPreviousTerm(previous.term())
        .setPreviousIndex(previous.index())
        .setCommitIndex(
            Math.min(commitIndex.getAsLong(), previous.index() + call.getEntriesCount()))
        .build();
  }
}

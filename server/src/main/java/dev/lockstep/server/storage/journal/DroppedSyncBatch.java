package dev.lockstep.server.storage.journal;

import dev.lockstep.internal.state.Abstention;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongFunction;

/**
 * The last sync batch, which recovery has dropped. It was torn and never acknowledged, or it was
 * acknowledged and then damaged: only other nodes can tell which.
 *
 * @param contents empty if neither directory can be read
 */
record DroppedSyncBatch(Optional<SyncBatchContents> contents) {
  /** The groups that had an entry or a vote in it abstain; all do, if those are not known. */
  void impose(Abstentions abstentions, LongFunction<GroupLog> logs) throws IOException {
    if (contents.isEmpty()) {
      abstentions.imposeOnAll(Abstention.Cause.DROPPED_ROUND);
      return;
    }
    Map<Long, Abstention> lastPuts = new HashMap<>();
    Map<Long, Abstention> votes = new HashMap<>();
    for (JournalFrame.Placed placed : contents.get().frames()) {
      if (placed.frame() instanceof JournalFrame.Put put) {
        var position = new LogPosition(put.entry().getTerm(), put.index());
        LogPosition highest =
            Optional.ofNullable(lastPuts.get(put.group()))
                .map(Abstentions::floorOf)
                .orElse(logs.apply(put.group()).last());
        if (position.compareTo(highest) > 0) {
          lastPuts.put(put.group(), Abstention.newBuilder().setFloor(position.asFloor()).build());
        }
      } else if (placed.frame() instanceof JournalFrame.State state
          && !state.vote().equals(logs.apply(state.group()).vote())) {
        votes.put(state.group(), Abstention.getDefaultInstance());
      }
    }
    lastPuts.putAll(votes);
    abstentions.impose(lastPuts);
  }
}

package dev.lockstep.server.consensus;

import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** A leader's changes to the voters of its Raft group, one at a time. */
public interface Reconfiguration {
  /** Empty unless it leads in that term, and the voters are committed with no change under way. */
  Optional<List<String>> settled(long term);

  /** For one thread. The new voters must include this one. */
  CompletableFuture<?> change(long term, List<String> from, List<String> to);
}

package org.apache.ratis.server.impl;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.protocol.TermIndex;
import org.jspecify.annotations.NullMarked;

/** What a division gets from its node in place of threads and timers of its own. */
@NullMarked
public interface DivisionHost {
  /** A voter's answer, and the term that it is in. */
  record Vote(boolean granted, long term) {}

  /** Must complete in bounded time, and must not block. */
  CompletableFuture<Vote> requestVote(
      RaftPeerId voter, long term, TermIndex lastEntry, boolean preVote);

  /** Applies the committed entry, unless it is a configuration. A failure closes the division. */
  boolean applyIfCommand(long index);

  /** For work that waits for an fsync. */
  Executor blockingPool();

  /** For committing and applying. */
  Executor applyPool();

  /** For stepping down within a term, which must go on while a hung disk holds the other pools. */
  Executor stepDownPool();

  /** The role has changed, or the division is closed. Called under its lock. */
  void roleChanged();
}

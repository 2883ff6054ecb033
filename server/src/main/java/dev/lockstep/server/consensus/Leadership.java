package dev.lockstep.server.consensus;

import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** What a replica can do, and knows of its followers, while it leads. */
public interface Leadership {
  /** Whether it leads and has applied everything that earlier leaders committed. */
  boolean isReady();

  List<String> followersInSync();

  /** By member, how many committed entries each follower is not known to have stored. */
  Map<String, Long> followerLags();

  /** How far a read must have applied to be linearizable. A quorum is asked each time. */
  CompletableFuture<Long> readIndex();

  /** Completes once every voter has the committed entry on its disk. */
  CompletableFuture<Void> awaitEveryVoter(long index);

  /** Like {@link #transferTo}, and it keeps the lead even if another replica is preferred. */
  CompletableFuture<Void> pinTo(String member);

  boolean isPinned();

  /** Writes are refused, as not written, until the other has caught up and taken over. */
  CompletableFuture<Void> transferTo(String member);

  /** The term in which this replica leads; 0 if it does not. */
  long term();
}

package dev.lockstep.server.listener.kafka.api;

import com.google.common.collect.EvictingQueue;
import java.util.Queue;

/**
 * The members of classic groups that a connection has lately spoken for. An administrator removes a
 * member with the request by which it leaves, and only this tells the two apart.
 */
final class OwnMembers {
  /** Most clients have a connection for each member. */
  private static final int MAX_MEMBERS = 16;

  /** Hashes, since an id that has not been validated may be long. */
  private final Queue<Integer> ids = EvictingQueue.create(MAX_MEMBERS);

  synchronized void add(String memberId) {
    if (!memberId.isEmpty() && !contains(memberId)) {
      ids.add(memberId.hashCode());
    }
  }

  synchronized boolean contains(String memberId) {
    return !memberId.isEmpty() && ids.contains(memberId.hashCode());
  }
}

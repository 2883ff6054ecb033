package dev.lockstep.server.listener.kafka.api;

import com.google.common.collect.EvictingQueue;
import java.util.Queue;

/**
 * The members of classic groups whose ids were issued on one connection. An administrator removes a
 * member with the request by which it leaves, and the audit log needs to tell the two apart.
 *
 * <p>No other request proves whose a member is: whoever may describe a group knows its ids, and the
 * coordinator accepts a heartbeat or a join with one. So a member that leaves on a later connection
 * is recorded as removed. That is a line too many, where the alternative is one too few.
 */
final class OwnMembers {
  /** Most clients have a connection for each member. */
  private static final int MAX_MEMBERS = 16;

  /** Hashes, to keep a connection small. An id ends in a UUID, so nobody can choose one. */
  private final Queue<Integer> ids = EvictingQueue.create(MAX_MEMBERS);

  /** Returns the id. */
  synchronized String add(String issuedId) {
    ids.add(issuedId.hashCode());
    return issuedId;
  }

  synchronized boolean contains(String memberId) {
    return !memberId.isEmpty() && ids.contains(memberId.hashCode());
  }
}

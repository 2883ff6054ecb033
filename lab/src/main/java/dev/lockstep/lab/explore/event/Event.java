package dev.lockstep.lab.explore.event;

import dev.lockstep.internal.peer.Frame;
import dev.lockstep.lab.journal.LogChange;
import dev.lockstep.lab.journal.Position;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.util.List;

/** One thing that a node does. The events of a cluster are in one order. */
public sealed interface Event {
  /** The node's member id, which also names its disk. */
  String member();

  default String node() {
    return MemberIds.nameOf(member());
  }

  /**
   * A frame is on its way, and has not arrived yet.
   *
   * @param call the frame that it answers, or else itself
   */
  record Sent(String member, String recipient, Frame frame, Frame call) implements Event {}

  /** A sync batch of the journal is written, and not yet synced. */
  record Written(String member, List<LogChange> changes) implements Event {}

  /** A sync batch of the journal is durable. */
  record Synced(String member, List<LogChange> changes) implements Event {}

  /** A small file was replaced, and its directory is not yet synced. */
  record Replaced(String member, String file) implements Event {}

  /** A segment of the journal was deleted, and its directory is not yet synced. */
  record SegmentDeleted(String member) implements Event {}

  /** A replica leads in the term, or has ceased to if that is 0. */
  record Leads(String member, long group, long term) implements Event {}

  /** A replica has applied an entry. */
  record Applied(String member, long group, long term, long index) implements Event {
    public Position position() {
      return new Position(term, index);
    }
  }

  /** A node has stopped, and will never vote again if it has lost its disk. */
  record Stopped(String member, boolean diskLost) implements Event {}
}

package dev.lockstep.statemachine.groups;

import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.TopicShape;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.statemachine.transactions.ApplyContext;
import dev.lockstep.wire.Coordination;
import java.util.HashMap;
import java.util.List;
import java.util.TreeMap;

/**
 * Each topic as it was when a group began with it. They distinguish a partition that was added
 * later from one that was merely not read.
 */
public record InitialShapes(OffsetTable offsets) {
  /** Call before the group's offsets in the topics are stored. Returns whether any was new. */
  public boolean note(GroupRow.Builder group, List<TopicShape> shapes, ApplyContext context) {
    if (context.level() < CommandLevels.V3) {
      return false;
    }
    var initial = new HashMap<String, TopicShape>();
    group.getInitialShapesList().forEach(shape -> initial.put(shape.getName(), shape));
    boolean changed = false;
    for (TopicShape shape : shapes) {
      TopicShape known = initial.get(shape.getName());
      if ((known == null
              || (known.getSerial() < shape.getSerial() && !known.getId().equals(shape.getId())))
          && !offsets.hasAny(group.getName(), shape)) {
        initial.put(shape.getName(), shape);
        changed = true;
      }
    }
    if (changed) {
      Coordination.checkLimit(
          initial.size(),
          Coordination.MAX_TOPICS_READ_PER_GROUP,
          "topics that a group has read. Use another group for further ones");
      group.clearInitialShapes().addAllInitialShapes(new TreeMap<>(initial).values());
    }
    return changed;
  }
}

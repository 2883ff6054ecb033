package dev.lockstep.statemachine.groups;

import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.internal.state.Sweep;
import dev.lockstep.internal.state.TopicShape;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.statemachine.transactions.ApplyContext;
import java.util.List;
import java.util.Set;
import java.util.TreeMap;

/** Forgets what groups no longer need. */
public record GroupRetention(GroupTable groups, OffsetTable offsets) {
  /** Drops the groups that have expired or are idle, and what the others keep of deleted topics. */
  public void sweep(Sweep sweep, ApplyContext context) {
    if (context.level() >= CommandLevels.V3) {
      sweep.getExpiredGroupsList().forEach(name -> expire(name, context));
      groups.trimExpired(context);
    }
    Set<String> deleted = Set.copyOf(sweep.getDeletedTopicIdsList());
    for (GroupRow group : groups.all()) {
      offsets.sweep(group, deleted, context);
      List<TopicShape> kept =
          group.getInitialShapesList().stream()
              .filter(shape -> !deleted.contains(shape.getId()))
              .toList();
      if (kept.size() < group.getInitialShapesCount()) {
        groups.put(group.toBuilder().clearInitialShapes().addAllInitialShapes(kept), context);
      }
    }
    for (GroupRow group : groups.all()) {
      if (isIdle(group, context.timeMs())) {
        groups.remove(group.getName(), context);
      }
    }
  }

  /** A group that has changed since the leader looked at it is not idle. */
  private void expire(String name, ApplyContext context) {
    GroupRow group = groups.get(name);
    List<OffsetRow> rows = offsets.of(name);
    if (rows.isEmpty() || !GroupRows.isIdle(group, context.timeMs()) || offsets.hasPending(name)) {
      return;
    }
    var topics = new TreeMap<String, TopicShape>();
    group.getInitialShapesList().forEach(shape -> topics.put(shape.getName(), shape));
    for (OffsetRow row : rows) {
      Position position = row.getPosition();
      topics.put(
          position.getTopic(),
          TopicShape.newBuilder()
              .setName(position.getTopic())
              .setId(position.getTopicId())
              .setOffsetsExpired(true)
              .build());
      offsets.remove(row, context.rows());
    }
    GroupRow rest =
        GroupRow.newBuilder()
            .setName(name)
            .setUsedMs(group.getUsedMs())
            .addAllInitialShapes(topics.values())
            .setExpired(true)
            .build();
    groups.putExpired(rest, context);
  }

  public boolean hasIdleGroups(long timeMs) {
    return groups.all().stream().anyMatch(group -> isIdle(group, timeMs));
  }

  private boolean isIdle(GroupRow group, long timeMs) {
    return GroupRows.isIdle(group, timeMs) && offsets.hasNone(group.getName());
  }
}

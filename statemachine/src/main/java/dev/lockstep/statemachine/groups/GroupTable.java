package dev.lockstep.statemachine.groups;

import com.google.common.collect.Interner;
import com.google.common.collect.Interners;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.TopicShape;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.transactions.ApplyContext;
import dev.lockstep.wire.Coordination;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A coordinator's consumer groups as rows, without offsets. */
public final class GroupTable {
  private static final char GROUP = 'g';

  private final Map<String, GroupRow> groups = new HashMap<>();
  private final ExpiredGroups expired = new ExpiredGroups();

  /** Many groups read the same topics, and may have only one offset in each. */
  private final Interner<TopicShape> shapes = Interners.newWeakInterner();

  public GroupTable(RowCursor rows) {
    rows.forEach(
        GROUP,
        GroupRow.parser(),
        row -> {
          if (row.getExpired()) {
            expired.add(row);
          } else {
            remember(row);
          }
        });
  }

  private void remember(GroupRow row) {
    List<TopicShape> shared = row.getInitialShapesList().stream().map(shapes::intern).toList();
    groups.put(
        row.getName(), row.toBuilder().clearInitialShapes().addAllInitialShapes(shared).build());
  }

  public List<GroupRow> all() {
    return List.copyOf(groups.values());
  }

  public boolean contains(String name) {
    return groups.containsKey(name);
  }

  /** An unknown group has an empty row, except for what is kept of it if it has expired. */
  public GroupRow get(String name) {
    GroupRow known = groups.get(name);
    return known != null
        ? known
        : expired
            .find(name)
            .map(GroupRow::toBuilder)
            .orElseGet(GroupRow::newBuilder)
            .setName(name)
            .clearExpired()
            .build();
  }

  public void put(GroupRow.Builder changed, ApplyContext context) {
    if (!contains(changed.getName())) {
      Coordination.checkLimit(
          groups.size() + 1,
          Coordination.MAX_GROUPS_PER_COORDINATOR,
          "groups in one coordinator. Delete those that are not needed");
    }
    GroupRow row = changed.setUsedMs(context.timeMs()).build();
    expired.remove(row.getName());
    remember(row);
    context.rows().put(Keys.of(GROUP, row.getName()), row);
  }

  public void remove(String name, ApplyContext context) {
    groups.remove(name);
    context.rows().delete(Keys.of(GROUP, name));
  }

  /** Replaces a group with what is kept of it for the case that it returns. */
  void putExpired(GroupRow rest, ApplyContext context) {
    groups.remove(rest.getName());
    expired.add(rest);
    context.rows().put(Keys.of(GROUP, rest.getName()), rest);
  }

  void trimExpired(ApplyContext context) {
    expired.trim().forEach(name -> context.rows().delete(Keys.of(GROUP, name)));
  }
}

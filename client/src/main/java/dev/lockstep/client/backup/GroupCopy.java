package dev.lockstep.client.backup;

import dev.lockstep.api.backup.Entry;
import dev.lockstep.api.backup.GroupEntry;
import dev.lockstep.api.v1.Cursor;
import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Position;
import dev.lockstep.client.admin.RemoteGroupAdmin;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.routing.Cluster;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Takes the groups' offsets before any record, so that none points past what the backup holds. */
final class GroupCopy {
  /** A restored partition has never been compacted or recovered. */
  private static final Cursor FRESH = Cursor.getDefaultInstance();

  private static final Cursor VOID = Cursor.newBuilder().setRecoveries(-1).build();

  private final Cluster cluster;
  private final Map<String, List<Position>> groups = new LinkedHashMap<>();

  GroupCopy(Cluster cluster) {
    this.cluster = cluster;
    var admin = new RemoteGroupAdmin(cluster);
    admin.list().forEach(group -> groups.put(group.name(), admin.positions(group.name())));
  }

  /** Call once the topics with these ids are copied. */
  void write(Set<String> topicIds, FrameWriter frames) throws IOException {
    for (var group : groups.entrySet()) {
      GroupEntry.Builder entry = GroupEntry.newBuilder().setName(group.getKey());
      for (Position position : group.getValue()) {
        if (topicIds.contains(position.getTopicId())) {
          Position.Builder copy = position.toBuilder().clearTopicId();
          entry.addPositions(
              position.hasCursor()
                  ? copy.setCursor(hasMissedDelete(position) ? VOID : FRESH)
                  : copy);
        }
      }
      if (entry.getPositionsCount() > 0) {
        frames.write(Entry.newBuilder().setGroup(entry));
      }
    }
  }

  /** A tombstone that is purged by now may be missing from the copy too. */
  private boolean hasMissedDelete(Position position) {
    try {
      cluster
          .ask(
              LogGrpc.getFetchMethod(),
              FetchRequest.newBuilder()
                  .setPosition(position)
                  .setMaxBytes(1)
                  .setEncoded(true)
                  .build(),
              null)
          .await();
      return false;
    } catch (LockstepException e) {
      return switch (e.reason()) {
        case RESYNC_REQUIRED, UNKNOWN_TOPIC -> true;
        case OFFSET_OUT_OF_RANGE -> false;
        default -> throw e;
      };
    }
  }
}

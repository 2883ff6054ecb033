package dev.lockstep.client.backup;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import dev.lockstep.api.backup.Entry;
import dev.lockstep.api.backup.GroupEntry;
import dev.lockstep.api.v1.Cursor;
import dev.lockstep.api.v1.DeleteCheck;
import dev.lockstep.api.v1.FetchCutOffsetsResponse;
import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.GetOffsetRequest;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.OffsetKind;
import dev.lockstep.api.v1.Position;
import dev.lockstep.client.admin.Topic;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.routing.ClusterClient;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** Copies the groups' offsets as they were at a cut. */
final class GroupOffsetsBackup {
  /** A restored partition has never been compacted or recovered. */
  private static final Cursor FRESH = Cursor.getDefaultInstance();

  private static final Cursor VOID = Cursor.newBuilder().setRecoveries(-1).build();

  private final ClusterClient cluster;
  private final CutLease cut;
  private final ListMultimap<String, Map.Entry<String, GroupOffset>> byTopicId =
      ArrayListMultimap.create();
  private final SortedMap<String, List<GroupOffset>> copied = new TreeMap<>();
  private int hidden;

  GroupOffsetsBackup(ClusterClient cluster, CutLease cut) {
    this.cluster = cluster;
    this.cut = cut;
    for (FetchCutOffsetsResponse page : cut.offsets()) {
      hidden += page.getHiddenGroups();
      for (FetchCutOffsetsResponse.Group group : page.getGroupsList()) {
        GroupOffset.zip(
                group.getPositionsList(), group.getMetadataList(), group.getDeleteChecksList())
            .forEach(
                offset ->
                    byTopicId.put(
                        offset.position().getTopicId(), Map.entry(group.getName(), offset)));
      }
    }
  }

  /** How many groups the caller may not see. */
  int hidden() {
    return hidden;
  }

  /** Call while the topic is still held, or a later purge would void cursors for no reason. */
  void noteCopied(Topic topic) {
    var purgedEnds = new HashMap<Integer, Long>();
    for (Map.Entry<String, GroupOffset> offset : byTopicId.removeAll(topic.id())) {
      cut.renewIfDue();
      Position position = offset.getValue().position();
      Position.Builder copy = position.toBuilder().clearTopicId();
      if (position.hasCursor()) {
        copy.setCursor(hasMissedDelete(position) ? VOID : FRESH);
      }
      DeleteCheck check = offset.getValue().deleteCheck();
      if (check.hasPurgedEnd()) {
        long purgedEnd =
            purgedEnds.computeIfAbsent(position.getPartition(), number -> purgedEnd(position));
        check = compared(check, position.getOffset(), purgedEnd);
      }
      copied
          .computeIfAbsent(offset.getKey(), name -> new ArrayList<>())
          .add(new GroupOffset(copy.build(), offset.getValue().metadata(), check));
    }
  }

  void write(FrameWriter frames) throws IOException {
    for (Map.Entry<String, List<GroupOffset>> group : copied.entrySet()) {
      for (GroupEntry entry : GroupOffset.entriesOf(group.getKey(), group.getValue())) {
        frames.write(Entry.newBuilder().setGroup(entry));
      }
    }
  }

  /** The restored partition will not know of the purges so far. */
  static DeleteCheck compared(DeleteCheck check, long offset, long purgedEnd) {
    long from = check.hasUncheckedFrom() ? check.getUncheckedFrom() : offset;
    boolean missed = check.getMissedDelete() || purgedEnd > Math.max(from, check.getPurgedEnd());
    return check.toBuilder().setMissedDelete(missed).clearUncheckedFrom().build();
  }

  /** One more than the highest offset of a tombstone that may be missing from the copy. */
  private long purgedEnd(Position partition) {
    GetOffsetRequest request =
        GetOffsetRequest.newBuilder()
            .setTopic(partition.getTopic())
            .setTopicId(partition.getTopicId())
            .setPartition(partition.getPartition())
            .setKind(OffsetKind.OFFSET_KIND_LATEST)
            .build();
    try {
      return cluster
          .ask(LogGrpc.getGetOffsetMethod(), request, null)
          .await()
          .getCursor()
          .getCleanedOffset();
    } catch (LockstepException e) {
      if (e.reason() == Reason.UNKNOWN_TOPIC) {
        return Long.MAX_VALUE;
      }
      throw e;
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

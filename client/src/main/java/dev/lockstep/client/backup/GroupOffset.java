package dev.lockstep.client.backup;

import com.google.common.base.Utf8;
import dev.lockstep.api.backup.GroupEntry;
import dev.lockstep.api.v1.DeleteCheck;
import dev.lockstep.api.v1.Position;
import dev.lockstep.wire.Coordination;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** A group's offset in one partition, with what a Kafka client has committed beside it. */
record GroupOffset(Position position, String metadata, DeleteCheck deleteCheck) {
  /** With one more offset on top, an entry still fits a request to a coordinator. */
  private static final int ENTRY_BYTES = 1 << 20;

  /** Earlier backups, and groups without any, have no metadata and no delete checks. */
  static List<GroupOffset> zip(
      List<Position> positions, List<String> metadata, List<DeleteCheck> deleteChecks) {
    return IntStream.range(0, positions.size())
        .mapToObj(
            index ->
                new GroupOffset(
                    positions.get(index),
                    index < metadata.size() ? metadata.get(index) : "",
                    index < deleteChecks.size()
                        ? deleteChecks.get(index)
                        : DeleteCheck.getDefaultInstance()))
        .toList();
  }

  /** As few as hold the offsets. */
  static List<GroupEntry> entriesOf(String group, List<GroupOffset> offsets) {
    var entries = new ArrayList<GroupEntry>();
    for (int next = 0; next < offsets.size(); ) {
      GroupEntry.Builder entry = GroupEntry.newBuilder().setName(group);
      int bytes = 0;
      while (next < offsets.size()
          && bytes < ENTRY_BYTES
          && entry.getPositionsCount() < Coordination.KIP_848_GROUP.partitions()) {
        GroupOffset offset = offsets.get(next++);
        entry
            .addPositions(offset.position())
            .addMetadata(offset.metadata())
            .addDeleteChecks(offset.deleteCheck());
        bytes +=
            offset.position().getSerializedSize()
                + Utf8.encodedLength(offset.metadata())
                + offset.deleteCheck().getSerializedSize();
      }
      if (entry.getMetadataList().stream().allMatch(String::isEmpty)) {
        entry.clearMetadata();
      }
      if (entry.getDeleteChecksList().stream().noneMatch(DeleteCheck::hasPurgedEnd)) {
        entry.clearDeleteChecks();
      }
      entries.add(entry.build());
    }
    return entries;
  }
}

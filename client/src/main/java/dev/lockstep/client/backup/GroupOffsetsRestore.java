package dev.lockstep.client.backup;

import dev.lockstep.api.backup.GroupEntry;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.RestoreGrpc;
import dev.lockstep.api.v1.RestoreOffsetsRequest;
import dev.lockstep.client.admin.Topic;
import dev.lockstep.client.routing.ClusterClient;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;

/**
 * Gives groups their offsets back. In a topic that an earlier run has opened, those that they have
 * by now stay.
 *
 * @param topics those restored, by their names in the backup
 */
record GroupOffsetsRestore(ClusterClient cluster, Map<String, Topic> topics) {

  /** Returns the groups that have offsets in the topics. */
  List<String> restore(List<GroupEntry> groups) {
    var restored = new LinkedHashSet<String>();
    for (GroupEntry group : groups) {
      var offsets = new ArrayList<GroupOffset>();
      for (GroupOffset offset :
          GroupOffset.zip(
              group.getPositionsList(), group.getMetadataList(), group.getDeleteChecksList())) {
        Position position = offset.position();
        Topic topic = topics.get(position.getTopic());
        if (topic != null) {
          // The default cursor is that of a reader which has missed nothing of the restored log.
          offsets.add(
              new GroupOffset(
                  position.toBuilder()
                      .setTopic(topic.name())
                      .setTopicId(topic.id())
                      .setCursor(position.getCursor())
                      .build(),
                  offset.metadata(),
                  offset.deleteCheck()));
        }
      }
      GroupOffset.entriesOf(group.getName(), offsets).forEach(this::send);
      if (!offsets.isEmpty()) {
        restored.add(group.getName());
      }
    }
    return List.copyOf(restored);
  }

  private void send(GroupEntry entry) {
    var request =
        RestoreOffsetsRequest.newBuilder()
            .setGroup(entry.getName())
            .addAllPositions(entry.getPositionsList())
            .addAllMetadata(entry.getMetadataList())
            .addAllDeleteChecks(entry.getDeleteChecksList());
    cluster.call(RestoreGrpc.getRestoreOffsetsMethod(), request.build());
  }
}

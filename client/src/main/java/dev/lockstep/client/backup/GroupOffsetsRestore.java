package dev.lockstep.client.backup;

import com.google.common.collect.Lists;
import dev.lockstep.api.backup.GroupEntry;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.RestoreGrpc;
import dev.lockstep.api.v1.RestoreOffsetsRequest;
import dev.lockstep.client.admin.Topic;
import dev.lockstep.client.routing.ClusterClient;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Gives groups their offsets back. In a topic that an earlier run has opened, those that they have
 * by now stay.
 *
 * @param topics those restored, by their names in the backup
 */
record GroupOffsetsRestore(ClusterClient cluster, Map<String, Topic> topics) {

  /** Few enough for a request, however long the topics' names. */
  private static final int POSITIONS_PER_CALL = 1024;

  /** Returns the groups that have offsets in the topics. */
  List<String> restore(List<GroupEntry> groups) {
    var restored = new ArrayList<String>();
    for (GroupEntry group : groups) {
      var positions = new ArrayList<Position>();
      for (Position position : group.getPositionsList()) {
        Topic topic = topics.get(position.getTopic());
        if (topic != null) {
          // The default cursor is that of a reader which has missed nothing of the restored log.
          positions.add(
              position.toBuilder()
                  .setTopic(topic.name())
                  .setTopicId(topic.id())
                  .setCursor(position.getCursor())
                  .build());
        }
      }
      Lists.partition(positions, POSITIONS_PER_CALL).forEach(some -> send(group.getName(), some));
      if (!positions.isEmpty()) {
        restored.add(group.getName());
      }
    }
    return List.copyOf(restored);
  }

  private void send(String group, List<Position> positions) {
    var request = RestoreOffsetsRequest.newBuilder().setGroup(group).addAllPositions(positions);
    cluster.call(RestoreGrpc.getRestoreOffsetsMethod(), request.build());
  }
}

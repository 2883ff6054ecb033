package dev.lockstep.lab.limits;

import dev.lockstep.wire.Coordination;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.protocol.Errors;

/**
 * The bytes of a join, of a coordinator's classic members, and of an answer. The first two count
 * the names too, as a node stores them, so each is reached to within 1 KiB for a member.
 */
final class ClassicByteLimits implements Limit {
  private static final int JOIN_BYTES = 2 << 20;
  private static final int METADATA_BYTES = JOIN_BYTES - (1 << 10);
  private static final int MEMBERS = Coordination.MAX_CLASSIC_BYTES / JOIN_BYTES;

  private final LimitCluster cluster;

  /** Two fill a coordinator each, and so their descriptions fill an answer. */
  private final List<ClassicMembers> full = new ArrayList<>();

  private String further = "";

  ClassicByteLimits(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    for (int coordinator = 1; coordinator <= 2; coordinator++) {
      full.add(
          new ClassicMembers(
              cluster, cluster.nameAt(coordinator, "full"), MEMBERS, METADATA_BYTES));
    }
    further = new ClassicMembers(cluster, cluster.nameAt(3, "further"), 1, MEMBERS * 2048).group;
  }

  @Override
  public void write(int round) {
    full.get(round % full.size()).rebalance(round);
  }

  @Override
  public void exceed() {
    expectRefusal(further, JOIN_BYTES);
    expectRefusal(full.get(0).group, MEMBERS * 1024);
    var all =
        new DescribeGroupsRequestData()
            .setGroups(List.of(full.get(0).group, full.get(1).group, further));
    cluster.kafka.expectDisconnect(full.get(0).group, all, ClassicMembers.DESCRIBE_VERSION);
  }

  private void expectRefusal(String group, int metadataBytes) {
    cluster.kafka.expectRefusal(
        group,
        ClassicMembers.joinOf(group, metadataBytes),
        ClassicMembers.JOIN_VERSION,
        Errors.GROUP_MAX_SIZE_REACHED);
  }

  @Override
  public void verify() {
    var described =
        ClassicMembers.describe(cluster, full.stream().map(members -> members.group).toList());
    for (int index = 0; index < full.size(); index++) {
      full.get(index).verify(described.get(index));
    }
  }
}

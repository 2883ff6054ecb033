package dev.lockstep.server.coordinator;

import com.google.common.base.CharMatcher;
import dev.lockstep.api.v1.DescribeGroupResponse;
import dev.lockstep.internal.state.ClassicMember;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.statemachine.groups.GroupRows;
import java.util.ArrayList;
import java.util.List;

/** The members of a group of any protocol, in a size that fits an answer. */
final class MemberDescriptions {
  /** A thousand members with hundreds of topics each would not fit. */
  private static final int MAX_SUBSCRIPTION_BYTES = 1 << 20;

  private static final int MAX_NAME_BYTES = 512 << 10;

  private final List<DescribeGroupResponse.Member> members = new ArrayList<>();
  private int subscriptionBytes;
  private int nameBytes;

  private MemberDescriptions() {}

  static List<DescribeGroupResponse.Member> of(Coordinator.GroupState group) {
    var all = new MemberDescriptions();
    for (GroupRow.Member member : group.row().getMembersList()) {
      all.add(
          member.getId(),
          GroupRows.nameOf(member),
          member.getKafkaClient().getHost(),
          GroupRows.topicsOf(group.row(), member));
    }
    for (ClassicMember member : group.classicMembers()) {
      all.add(
          member.getId(),
          member.getClient().getClientId(),
          member.getClient().getHost(),
          member.getTopicsList());
    }
    return all.members;
  }

  private void add(String id, String name, String host, List<String> topics) {
    var member = DescribeGroupResponse.Member.newBuilder().setMemberId(id);
    if (subscriptionBytes < MAX_SUBSCRIPTION_BYTES) {
      subscriptionBytes += member.addAllTopics(topics).build().getSerializedSize();
    }
    if (nameBytes < MAX_NAME_BYTES) {
      member.setName(name).setHost(CharMatcher.is('/').trimLeadingFrom(host));
      nameBytes += member.getNameBytes().size() + member.getHostBytes().size();
    }
    members.add(member.build());
  }
}

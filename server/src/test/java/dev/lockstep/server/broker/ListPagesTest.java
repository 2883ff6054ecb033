package dev.lockstep.server.broker;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.DescribeGroupResponse;
import dev.lockstep.client.routing.Pages;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.Limits;
import java.util.ArrayList;
import org.junit.jupiter.api.Test;

class ListPagesTest {
  @Test
  void theLargestGroupWithTheLongestNamesComesWholeInPagesThatFitAMessage() {
    String id = "m".repeat(Coordination.MAX_NAME_LENGTH);
    DescribeGroupResponse.Builder group = DescribeGroupResponse.newBuilder();
    for (int member = 0; member < Coordination.KIP_848_GROUP.members(); member++) {
      group.addMembersBuilder().setMemberId(id);
    }
    for (int shorter = 3; shorter >= 0; shorter--) {
      String topic = "t".repeat(Limits.MAX_TOPIC_NAME_LENGTH - shorter);
      for (int partition = 0; partition < Limits.MAX_PARTITIONS_PER_TOPIC; partition++) {
        group.addPartitionsBuilder().setTopic(topic).setPartition(partition).setOwner(id);
      }
    }
    DescribeGroupResponse whole = group.build();
    var sizes = new ArrayList<Integer>();

    DescribeGroupResponse.Builder merged =
        Pages.merge(
            DescribeGroupResponse.newBuilder(),
            token -> {
              DescribeGroupResponse page = ListPages.after(token, whole);
              sizes.add(page.getSerializedSize());
              return page;
            },
            DescribeGroupResponse::getNextPageToken);

    assertThat(merged.clearNextPageToken().build().equals(whole))
        .as("the pages are the whole")
        .isTrue();
    assertThat(sizes).hasSize(4).allMatch(size -> size <= Limits.MAX_GRPC_MESSAGE_BYTES);
  }
}

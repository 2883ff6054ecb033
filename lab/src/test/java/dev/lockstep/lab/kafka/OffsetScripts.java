package dev.lockstep.lab.kafka;

import java.util.Arrays;
import java.util.List;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetDeleteRequestData;
import org.apache.kafka.common.message.OffsetDeleteRequestData.OffsetDeleteRequestPartition;
import org.apache.kafka.common.message.OffsetDeleteRequestData.OffsetDeleteRequestTopic;

/** Committed offsets. */
final class OffsetScripts {
  private OffsetScripts() {}

  static void withoutMembers(Conversation talk) {
    Topic topic = Topic.create(talk, "log", 3);
    Topic unknown = Topic.unknown(talk);
    Member outsider = Member.outsider(talk, talk.name("any text, \u00fc"));
    talk.ask("no group", outsider.fetchOffsets(talk, topic, 0));
    talk.ask("no group, every topic", outsider.fetchOffsets(talk, topic));
    talk.ask("no group", deletion(outsider, topic, 0));
    talk.ask("no group", outsider.deleteGroup());
    talk.ask("first", outsider.commit(topic, 0, 1, "first"));
    for (int step = 0; step < 20; step++) {
      int partition = talk.random.nextInt(3);
      switch (talk.random.nextInt(5)) {
        case 0, 1 ->
            talk.ask(
                "any",
                outsider.commit(
                    topic,
                    partition,
                    talk.random.nextInt(100),
                    talk.anyOf(Arrays.asList(null, "", "text"))));
        case 2 ->
            talk.ask("some", outsider.fetchOffsets(talk, topic, partition, (partition + 1) % 3));
        case 3 -> talk.ask("every topic", outsider.fetchOffsets(talk, topic));
        default -> talk.ask("any", deletion(outsider, topic, 1 + partition % 2));
      }
    }
    talk.ask("unknown topic", outsider.commit(unknown, 0, 1, ""));
    talk.ask("unknown partition", outsider.commit(topic, 3, 1, ""));
    talk.ask("longest metadata", outsider.commit(topic, 1, 1, "x".repeat(4096)));
    talk.ask("metadata too long", outsider.commit(topic, 1, 2, "x".repeat(4097)));
    OffsetCommitRequestData ahead = outsider.commit(topic, 2, 1, "");
    ahead.topics().get(0).partitions().get(0).setCommittedLeaderEpoch(1000);
    talk.ask("future leader epoch", ahead);
    talk.ask("future leader epoch", outsider.fetchOffsets(talk, topic, 2));
    OffsetCommitRequestData none = outsider.commit(topic, 1, -1, "");
    none.topics().get(0).partitions().get(0).setCommittedLeaderEpoch(-1);
    talk.ask("negative offset", none);
    talk.ask("negative offset", outsider.fetchOffsets(talk, topic, 1));
    talk.ask("unknown topic", outsider.fetchOffsets(talk, unknown, 0));
    talk.ask("unknown partition", outsider.fetchOffsets(talk, topic, 3));
    talk.ask("unknown topic", deletion(outsider, unknown, 0));
    talk.ask("unknown partition", deletion(outsider, topic, 3));
    talk.ask("only offsets", outsider.describeGroup());
    talk.ask("only offsets", outsider.deleteGroup());
    talk.ask("deleted", outsider.fetchOffsets(talk, topic, 0));
  }

  private static OffsetDeleteRequestData deletion(Member member, Topic topic, int partition) {
    var request = new OffsetDeleteRequestData().setGroupId(member.group());
    request
        .topics()
        .add(
            new OffsetDeleteRequestTopic()
                .setName(topic.name())
                .setPartitions(
                    List.of(new OffsetDeleteRequestPartition().setPartitionIndex(partition))));
    return request;
  }
}

package dev.lockstep.server.broker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Strings;
import dev.lockstep.api.v1.Grant;
import dev.lockstep.internal.state.Attend;
import dev.lockstep.internal.state.KafkaClient;
import dev.lockstep.internal.state.MemberRef;
import dev.lockstep.internal.state.TopicShape;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.Limits;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Optional;
import java.util.TreeSet;
import java.util.UUID;
import org.junit.jupiter.api.Test;

class ConsumerGroupApiTest {
  private static final int TOPICS = Coordination.KIP_848_GROUP.topics();

  @Test
  void theReleaseOfEveryPartitionOfTheLargestGroupFitsARaftEntry() {
    assertThat(releasingAll(TOPICS).getSerializedSize()).isLessThan(Journal.MAX_ENTRY_BYTES);
  }

  @Test
  void tooManyMatchesOfARegularExpressionAreRefusedBeforeTheyAreProposed() {
    assertThatThrownBy(() -> releasingAll(TOPICS + 1))
        .isInstanceOf(ApiException.class)
        .hasMessageContaining("topics in a group");
  }

  private static Attend releasingAll(int count) {
    var topics = new TreeSet<String>();
    var shapes = new ArrayList<TopicShape>();
    var released = new ArrayList<Grant>();
    for (int number = 0; number < count; number++) {
      String name = Strings.padEnd("t" + number, Limits.MAX_TOPIC_NAME_LENGTH, '-');
      String id = new UUID(0, number).toString();
      topics.add(name);
      shapes.add(TopicShape.newBuilder().setName(name).setId(id).build());
      released.addAll(
          Collections.nCopies(
              Coordination.KIP_848_GROUP.partitions() / TOPICS,
              Grant.newBuilder().setTopic(name).setTopicId(id).setNumber(Long.MAX_VALUE).build()));
    }
    var heartbeat =
        new ConsumerGroupApi.Heartbeat(
            MemberRef.getDefaultInstance(),
            KafkaClient.getDefaultInstance(),
            Optional.empty(),
            Optional.of("t.*"),
            Optional.empty());
    return ConsumerGroupApi.attendOf(heartbeat, topics, shapes, released);
  }
}

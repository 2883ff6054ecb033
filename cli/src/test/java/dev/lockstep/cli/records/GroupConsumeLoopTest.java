package dev.lockstep.cli.records;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.reflect.Reflection;
import dev.lockstep.cli.format.JsonLines;
import dev.lockstep.cli.terminal.Terminal;
import dev.lockstep.client.consumer.GroupConsumer;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.records.TopicPartition;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Against a member without partitions, whose join and commits the test decides. */
class GroupConsumeLoopTest {
  private int refusalsLeft;
  private int commits;
  private int commitsBeforeJoin;

  private final GroupConsumer member =
      Reflection.newProxy(
          GroupConsumer.class,
          (proxy, method, arguments) ->
              switch (method.getName()) {
                case "poll" -> List.of();
                case "assignment" -> Set.of();
                case "isAssignmentComplete" -> commits >= commitsBeforeJoin;
                case "commit" -> commit();
                default -> null;
              });

  private Object commit() {
    if (refusalsLeft-- > 0) {
      throw new LockstepException(Reason.NOT_OWNER, "The member has lost a partition.");
    }
    return commits++;
  }

  private GroupConsumeLoop loop(long count) {
    return new GroupConsumeLoop(
        member,
        new RecordOutput(Terminal.ofThisProcess(), new JsonLines(), false, count),
        new StartPosition.Beginning());
  }

  @Test
  void theLastCommitAfterALostPartitionStoresTheOthers() {
    refusalsLeft = 1;

    loop(0).run("orders", Map.of(), () -> false);

    assertThat(commits).isEqualTo(1);
  }

  @Test
  void itAsksWhetherTheGroupIsDoneOnlyOnceItHasJoined() {
    commitsBeforeJoin = 2;

    loop(1).run("orders", Map.of(new TopicPartition("orders", 0), 1L), () -> true);

    assertThat(commits).as("two on the way, and the last").isEqualTo(3);
  }
}

package dev.lockstep.client;

import static dev.lockstep.client.Orders.ORDERS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.admin.Topic;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(60)
class AdminTest {
  @RegisterExtension final ScriptedCluster cluster = ScriptedCluster.start();
  private final Lockstep client = cluster.connect();
  private final Admin admin = client.admin();

  private static LockstepException failureOf(Runnable call) {
    return catchThrowableOfType(LockstepException.class, call::run);
  }

  @Test
  void retriedCreateSucceedsButASecondCreateDoesNot() {
    cluster.adminAnswersToLose = 1;
    NewTopic orders = NewTopic.named(ORDERS).withPartitions(3);

    assertThat(admin.createTopic(orders).partitions()).isEqualTo(3);
    assertThat(failureOf(() -> admin.createTopic(orders)).reason()).isEqualTo(Reason.TOPIC_EXISTS);
  }

  @Test
  void retriedDeleteSucceedsAndSparesASuccessor() {
    String deleted = cluster.ensureTopic(ORDERS, 1).id;
    cluster.adminAnswersToLose = 1;

    admin.deleteTopic(ORDERS);

    assertThat(admin.describeTopic(ORDERS).topic().id()).isNotEqualTo(deleted);
    assertThat(failureOf(() -> admin.deleteTopic("none")).reason()).isEqualTo(Reason.UNKNOWN_TOPIC);
  }

  @Test
  void listReadsEveryPageFromWhicheverNodeAnswers() {
    cluster.ensureTopic("b", 1);
    cluster.ensureTopic("a", 1);
    cluster.node("n1").freeze();
    cluster.node("n2").kill();

    assertThat(admin.listTopics()).map(Topic::name).containsExactly("a", "b");
  }

  @Test
  void clusterThatIsDownIsNamedByItsAddresses() {
    cluster.nodes.forEach(ScriptedNode::kill);

    LockstepException failure =
        failureOf(cluster.connect(Duration.ofSeconds(2)).admin()::listTopics);

    assertThat(failure.reason()).isEqualTo(Reason.NODE_UNAVAILABLE);
    assertThat(failure)
        .hasMessageContainingAll(cluster.servers().split(",", -1))
        .hasMessageContaining("No node answers");
  }

  @Test
  void closedClientSaysSo() {
    client.close();

    assertThat(failureOf(admin::listTopics).reason()).isEqualTo(Reason.CLOSED);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "localhost", "localhost:", ":9401", "a:99999", "http://a:1", "a b:1"})
  void malformedAddressIsRefused(String address) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Lockstep.builder().servers(address))
        .withMessageContaining("HOST:PORT");
  }

  /** The scripted nodes have no such service at all. */
  @Test
  void aCallThatTheNodesReleaseLacksIsNotRetried() {
    var failure =
        catchThrowableOfType(
            LockstepException.class, () -> cluster.connect().admin().access().list());

    assertThat(failure.reason()).isEqualTo(Reason.UPGRADE_NEEDED);
  }
}

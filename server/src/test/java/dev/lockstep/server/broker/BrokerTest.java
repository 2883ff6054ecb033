package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Reason.REASON_NOT_LEADER;
import static dev.lockstep.server.broker.Relay.none;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Maps;
import com.google.common.net.HostAndPort;
import dev.lockstep.api.v1.CreateTopicRequest;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Node;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.config.CallerLimits;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.runtime.config.SecurityConfig;
import dev.lockstep.server.runtime.tls.CertificateIdentity;
import dev.lockstep.server.security.Authority;
import dev.lockstep.server.security.Session;
import dev.lockstep.wire.tls.TlsFiles;
import java.io.IOException;
import java.net.ConnectException;
import java.net.Socket;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A real node that has no listener, called through its broker. */
@Timeout(120)
class BrokerTest extends WithBroker {
  private static Node node;

  @BeforeAll
  static void startWithAccessRules() {
    configs = unstarted(1);
    NodeConfig plain = configs.config("n1");
    var authority = new Authority();
    TlsFiles files =
        authority.node("n1").writeTo(plain.dataDirectory().getParent(), "n1", authority);
    configs.secure(
        "n1", new SecurityConfig(Optional.of(files), /* insecure= */ false, CallerLimits.DEFAULT));
    node = Node.startWithoutListeners(configs.config("n1"));
    node.ready().join();
    broker = node.broker();
    root =
        sessionOf(
            broker, Optional.of(new CertificateIdentity("n1", Set.of("n1"))), Optional.empty());
  }

  @AfterAll
  static void stop() throws IOException {
    node.close();
    configs.close();
  }

  @Nested
  class Writes extends BrokerWriteCases {}

  @Nested
  class Coordinators extends BrokerCoordinatorCases {}

  @Nested
  class Access extends BrokerAccessCases {}

  @Test
  void noClientPortIsBound() {
    for (HostAndPort port : List.of(configs.config("n1").listen(), configs.config("n1").http())) {
      assertThatThrownBy(() -> new Socket(port.getHost(), port.getPort()).close())
          .isInstanceOf(ConnectException.class);
    }
  }

  @Test
  void aFollowerWithoutARelayRefusesAndItsRoutesNameTheLeader() throws IOException {
    try (LocalCluster pair = unstarted(2);
        Node first = Node.startWithoutListeners(pair.config("n1"));
        Node second = Node.startWithoutListeners(pair.config("n2"))) {
      CompletableFuture.allOf(first.ready(), second.ready()).join();
      Map<String, Broker> brokers = Map.of("n1", first.broker(), "n2", second.broker());
      Map<String, Session> sessions =
          Maps.transformValues(
              brokers, each -> sessionOf(each, Optional.empty(), Optional.empty()));
      var topic = CreateTopicRequest.newBuilder().setName("single").setReplicas(1).build();
      String controller =
          first.broker().cluster().describe(sessions.get("n1")).join().getController();
      brokers.get(controller).topics().create(sessions.get(controller), topic, none()).join();
      String leader = awaitLeader(first.broker(), sessions.get("n1"), "single");
      String other = pair.namesExcept(leader).get(0);

      assertThat(awaitLeader(brokers.get(other), sessions.get(other), "single")).isEqualTo(leader);
      assertThat(
              refusalOf(
                  brokers
                          .get(other)
                          .produce()
                          .write(sessions.get(other), write("single", "value"), none())
                      ::join))
          .returns(REASON_NOT_LEADER, ErrorDetail::getReason)
          .returns(OUTCOME_NOT_WRITTEN, ErrorDetail::getOutcome)
          .returns(leader, refusal -> refusal.getLeader().getNode());
    }
  }

  private static LocalCluster unstarted(int size) {
    return new LocalCluster(size, LocalCluster.tuning(256 << 20, 1 << 30), name -> Platform.REAL);
  }
}

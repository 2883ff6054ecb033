package dev.lockstep.lab.limits;

import com.google.common.base.Stopwatch;
import com.google.common.collect.LinkedHashMultiset;
import com.google.common.collect.Maps;
import com.google.common.collect.Multiset;
import com.google.common.collect.ObjectArrays;
import com.google.common.net.HostAndPort;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.driver.lockstep.LockstepCluster;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.support.Io;
import dev.lockstep.lab.support.LabException;
import dev.lockstep.lab.support.Waiting;
import java.io.EOFException;
import java.io.IOException;
import java.net.SocketException;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.AbstractResponse;

/**
 * Single requests in Kafka's protocol, since thousands of real clients would not fit the machine.
 * Each tries the nodes in turn, beginning with the one that last answered for its subject: a group,
 * a transactional id or a topic.
 */
final class KafkaCalls {
  /** The members of the largest group are more than one caller may connect. */
  private static final int CALLERS = 4;

  /** The first error in an answer, at any depth. */
  record Answer<R>(Errors error, R data) {}

  private final LockstepCluster cluster;
  private final Map<String, Queue<KafkaConnection>> idle =
      Maps.toMap(Cluster.NODES, node -> new ConcurrentLinkedQueue<>());
  private final Map<String, Integer> nodeBySubject = new ConcurrentHashMap<>();
  private final AtomicInteger opened = new AtomicInteger();

  KafkaCalls(LockstepCluster cluster) {
    this.cluster = cluster;
  }

  /** Throws unless it succeeds. */
  <R> R call(String subject, ApiMessage request, int version, Class<R> type) {
    return call(subject, isRetry -> request, version, type, Set.of()).data();
  }

  /** Retries what Kafka's clients retry. Any other error must be among those accepted. */
  <R> Answer<R> call(
      String subject,
      Function<Boolean, ApiMessage> request,
      int version,
      Class<R> type,
      Set<Errors> accepted) {
    Stopwatch time = Stopwatch.createStarted();
    int first = nodeBySubject.getOrDefault(subject, 0);
    Multiset<String> errors = LinkedHashMultiset.create();
    for (int attempt = 0; time.elapsed().compareTo(GrpcCalls.TIMEOUT) < 0; attempt++) {
      ApiMessage next = request.apply(attempt > 0);
      // A full heartbeat is too large to offer to each node, and a real member would not.
      boolean looksUp = attempt > 0 && next instanceof ConsumerGroupHeartbeatRequestData;
      if (looksUp || (attempt > 0 && attempt % Cluster.NODES.size() == 0)) {
        cluster.nodes().forEach(NodeProcess::checkAlive);
        Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(Math.min(100L * attempt, 1000)));
      }
      int node = looksUp ? coordinatorOf(subject) : (first + attempt) % Cluster.NODES.size();
      try {
        AbstractResponse response = exchange(node, next, version);
        Errors error = errorOf(response);
        if (error == Errors.NONE || accepted.contains(error)) {
          nodeBySubject.put(subject, node);
          return new Answer<>(error, type.cast(response.data()));
        }
        Checks.expect(
            error.exception() instanceof RetriableException,
            "no " + error + " from " + response.apiKey());
        errors.add(Cluster.NODES.get(node) + ": " + error);
      } catch (IOException e) {
        errors.add(Cluster.NODES.get(node) + ": " + e);
      }
    }
    throw new LabException(
        Waiting.timedOut("an answer", GrpcCalls.TIMEOUT) + " The errors were " + errors);
  }

  /** The node's place in the cluster. The first such request creates the coordinators. */
  int coordinatorOf(String group) {
    return call(
                "",
                new FindCoordinatorRequestData().setKey(group),
                3,
                FindCoordinatorResponseData.class)
            .nodeId()
        - 1;
  }

  private static Errors errorOf(AbstractResponse response) {
    return response.errorCounts().keySet().stream()
        .filter(error -> error != Errors.NONE)
        .findFirst()
        .orElse(Errors.NONE);
  }

  /** Most of Kafka's answers have no room for a cause, so any that is given is optional. */
  void expectRefusal(
      String subject, ApiMessage request, int version, Errors expected, Object... cause) {
    Checks.expectRefusal(
        () -> {
          var answer = call(subject, isRetry -> request, version, Object.class, Set.of(expected));
          return answer.error() + " " + (cause.length > 0 ? answer.data() : "");
        },
        ObjectArrays.concat(expected, cause));
  }

  /** At the node that last answered for the subject. */
  void expectDisconnect(String subject, ApiMessage request, int version) {
    Checks.expectRefusal(
        () -> {
          try (KafkaConnection connection = connect(nodeBySubject.getOrDefault(subject, 0))) {
            try {
              return "an answer with " + errorOf(connection.exchange(request, version));
            } catch (EOFException | SocketException e) {
              return "a closed connection";
            }
          } catch (IOException e) {
            return e.toString();
          }
        },
        "a closed connection");
  }

  private AbstractResponse exchange(int node, ApiMessage request, int version) throws IOException {
    Queue<KafkaConnection> pool = idleAt(Cluster.NODES.get(node));
    KafkaConnection connection = pool.poll();
    if (connection == null) {
      connection = connect(node);
    }
    try {
      AbstractResponse response = connection.exchange(request, version);
      pool.add(connection);
      return response;
    } catch (IOException e) {
      connection.close();
      throw e;
    }
  }

  private KafkaConnection connect(int node) throws IOException {
    return new KafkaConnection(addressOf(node), 1 + opened.getAndIncrement() % CALLERS);
  }

  /** Its user closes it. */
  KafkaConnection connect(String node, int caller) {
    return Io.call(
        "connect to " + node,
        () -> new KafkaConnection(addressOf(Cluster.NODES.indexOf(node)), caller));
  }

  private HostAndPort addressOf(int node) {
    return HostAndPort.fromString(cluster.kafka().addresses().get(node));
  }

  void disconnect(String node) {
    Queue<KafkaConnection> pool = idleAt(node);
    for (KafkaConnection next = pool.poll(); next != null; next = pool.poll()) {
      next.close();
    }
  }

  private Queue<KafkaConnection> idleAt(String node) {
    return Objects.requireNonNull(idle.get(node), node);
  }
}

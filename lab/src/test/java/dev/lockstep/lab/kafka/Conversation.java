package dev.lockstep.lab.kafka;

import static org.awaitility.Awaitility.await;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Iterables;
import com.google.common.collect.Range;
import com.google.common.net.HostAndPort;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.AbstractResponse;

/**
 * One script's requests to one system. The seed chooses each request's version and whatever else
 * the script leaves to chance, so a script must draw alike whatever it is answered.
 */
final class Conversation implements AutoCloseable {
  /** With these a broker asks for the same request again, once it has caught up with itself. */
  private static final ImmutableSet<Errors> NOT_YET =
      ImmutableSet.of(
          Errors.CONCURRENT_TRANSACTIONS,
          Errors.COORDINATOR_LOAD_IN_PROGRESS,
          Errors.COORDINATOR_NOT_AVAILABLE,
          Errors.NOT_COORDINATOR,
          Errors.LEADER_NOT_AVAILABLE,
          Errors.NOT_LEADER_OR_FOLLOWER);

  final Random random;
  final Transcript transcript = new Transcript();

  private final HostAndPort address;
  private final String prefix;
  private final List<Connection> connections = new ArrayList<>();
  private final Map<ApiKeys, Range<Integer>> versions = new EnumMap<>(ApiKeys.class);

  Conversation(HostAndPort address, String script, long seed) {
    this.address = address;
    prefix = script + "-" + seed + "-";
    random = new Random(prefix.hashCode());
    connections.add(new Connection(address));
  }

  /** A name that no other conversation uses. */
  String name(String suffix) {
    return prefix + suffix;
  }

  <T> T anyOf(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  /** From now on such requests have only these versions. */
  void use(ApiKeys key, Range<Integer> range) {
    versions.put(key, range);
  }

  /** Sends the request in any version that can carry it, and records the answer. */
  <R extends ApiMessage> R ask(String step, ApiMessage request, Class<R> type) {
    short version = versionFor(request);
    ApiMessage answer = repeat(step, request, version, response -> true).data();
    transcript.add(step, answer, version);
    return type.cast(answer);
  }

  void ask(String step, ApiMessage request) {
    ask(step, request, ApiMessage.class);
  }

  /** For a request that waits for others. It goes on a connection of its own. */
  <R extends ApiMessage> Supplier<R> begin(String step, ApiMessage request, Class<R> type) {
    short version = versionFor(request);
    var connection = new Connection(address);
    connections.add(connection);
    connection.send(request, version);
    return () -> {
      ApiMessage answer = connection.receive().data();
      transcript.add(step, answer, version);
      return type.cast(answer);
    };
  }

  /** Sends a request that has no answer. */
  void tell(ApiMessage request) {
    connections.get(0).send(request, versionFor(request));
  }

  /** Asks in the newest version until the answer is as wanted, and records nothing. */
  <R extends ApiMessage> R until(
      String wanted, ApiMessage request, Class<R> type, Predicate<R> condition) {
    short version = Iterables.getLast(versionsFor(request));
    return type.cast(
        repeat(wanted, request, version, response -> condition.test(type.cast(response.data())))
            .data());
  }

  void untilRefused(String cause, ApiMessage request) {
    repeat(
        cause,
        request,
        Iterables.getLast(versionsFor(request)),
        response ->
            response.errorCounts().keySet().stream().anyMatch(error -> error != Errors.NONE));
  }

  private AbstractResponse repeat(
      String step, ApiMessage request, short version, Predicate<AbstractResponse> condition) {
    Connection connection = connections.get(0);
    return await(step)
        .pollInSameThread()
        .dontCatchUncaughtExceptions()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(20))
        .atMost(Nodes.PATIENCE)
        .until(
            () -> {
              connection.send(request, version);
              return connection.receive();
            },
            response ->
                Collections.disjoint(response.errorCounts().keySet(), NOT_YET)
                    && condition.test(response));
  }

  private short versionFor(ApiMessage request) {
    return anyOf(versionsFor(request));
  }

  private List<Short> versionsFor(ApiMessage request) {
    ApiKeys key = ApiKeys.forId(request.apiKey());
    return IntStream.rangeClosed(
            key.oldestVersion(), key.latestVersion(/* enableUnstableLastVersion= */ false))
        .filter(versions.getOrDefault(key, Range.all())::contains)
        .mapToObj(version -> (short) version)
        .filter(version -> Connection.fits(request, version))
        .toList();
  }

  @Override
  public void close() {
    connections.forEach(Connection::close);
  }
}

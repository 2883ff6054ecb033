package dev.lockstep.lab.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Sets;
import com.google.common.net.HostAndPort;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Sends the same requests to a real Kafka broker and to a Lockstep node, and compares the answers
 * field by field. {@code -Dseed} and {@code -Dseeds} choose other requests.
 */
@Tag("kafka")
class DifferentialTest {
  private static final long FIRST_SEED = Long.getLong("seed", 1);
  private static final long SEEDS = Long.getLong("seeds", 12);

  private static Nodes lockstep;
  private static HostAndPort kafkaAddress;
  private static ReferenceBroker kafka;
  private static ExecutorService threads;

  @BeforeAll
  static void start(@TempDir Path scratch) throws IOException {
    threads = Executors.newFixedThreadPool(12);
    // One node, like the broker, so that each leads everything and has the same replicas to show.
    lockstep = new Nodes(scratch, 1);
    kafkaAddress = lockstep.freeAddress();
    kafka = new ReferenceBroker(scratch, kafkaAddress, lockstep.freeAddress());
  }

  @AfterAll
  static void stop() {
    threads.shutdownNow();
    lockstep.close();
    kafka.close();
  }

  static Stream<Arguments> scripts() {
    return Stream.of(
        script("metadata", TopicScripts::metadata),
        script("topics", TopicScripts::administration),
        script("configs", TopicScripts::configs),
        script("bad-batches", ProduceScripts::badBatches),
        script("idempotence", ProduceScripts::idempotence),
        script("ranges", FetchScripts::ranges),
        script("sessions", FetchScripts::sessions),
        script("rebalances", GroupScripts::rebalances),
        script("static-members", GroupScripts::staticMembers),
        script("offsets", OffsetScripts::withoutMembers),
        script(
            "older-transactions", talk -> new TransactionScript(talk, /* kip890= */ false).run()),
        script("kip-890", talk -> new TransactionScript(talk, /* kip890= */ true).run()));
  }

  private static Arguments script(String name, Consumer<Conversation> script) {
    return Arguments.of(name, script);
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("scripts")
  void lockstepAnswersAsKafkaDoes(String name, Consumer<Conversation> script) {
    List<CompletableFuture<List<String>>> comparisons =
        LongStream.range(FIRST_SEED, FIRST_SEED + SEEDS)
            .mapToObj(
                seed ->
                    run(kafkaAddress, name, script, seed)
                        .thenCombine(
                            run(lockstep.addresses().get(0), name, script, seed),
                            (expected, actual) -> differences(seed, expected, actual)))
            .toList();

    List<String> unexcused =
        comparisons.stream().flatMap(comparison -> comparison.join().stream()).toList();

    unexcused.forEach(System.out::println);
    assertThat(unexcused).as("Kafka's answer | Lockstep's").isEmpty();
  }

  private static CompletableFuture<Map<String, String>> run(
      HostAndPort address, String name, Consumer<Conversation> script, long seed) {
    return CompletableFuture.supplyAsync(
        () -> {
          try (var talk = new Conversation(address, name, seed)) {
            script.accept(talk);
            return talk.transcript.fields();
          } catch (RuntimeException e) {
            throw new AssertionError(
                "Seed %s fails on %s"
                    .formatted(seed, address.equals(kafkaAddress) ? "Kafka" : "Lockstep"),
                e);
          }
        },
        threads);
  }

  private static List<String> differences(
      long seed, Map<String, String> expected, Map<String, String> actual) {
    assertThat(expected).isNotEmpty();
    return new TreeSet<>(Sets.union(expected.keySet(), actual.keySet()))
        .stream()
            .filter(field -> !Objects.equals(expected.get(field), actual.get(field)))
            .filter(field -> !followsFromError(field, expected, actual))
            .map(
                field ->
                    "seed %s, %s: %s | %s"
                        .formatted(
                            seed,
                            field,
                            expected.getOrDefault(field, "absent"),
                            actual.getOrDefault(field, "absent")))
            .filter(line -> !Difference.excuses(line))
            .toList();
  }

  /** A part that only one system has failed is reported once, by its error code. */
  private static boolean followsFromError(
      String field, Map<String, String> expected, Map<String, String> actual) {
    for (int dot = field.indexOf('.'); dot >= 0; dot = field.indexOf('.', dot + 1)) {
      String error = field.substring(0, dot) + ".errorCode";
      if (!error.equals(field)
          && expected.containsKey(error)
          && actual.containsKey(error)
          && !expected.get(error).equals(actual.get(error))) {
        return true;
      }
    }
    return false;
  }
}

package dev.lockstep.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.client.consumer.Bookmark;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.records.TopicPartition;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

@Timeout(60)
class ClientExamplesTest {
  private static final Path TESTS = Path.of("src/test/java/dev/lockstep/client");

  @RegisterExtension final ScriptedCluster cluster = ScriptedCluster.start();

  @Test
  void examplesWork() {
    var values = new ArrayList<String>();
    ClientExamples.firstRecord(cluster.servers(), r -> values.add(new String(r.value(), UTF_8)));
    Lockstep lockstep = cluster.connect();
    int partition = ClientExamples.sendMany(lockstep, List.of("10", "20")).get(0).partition();
    ClientExamples.readToTheEnd(lockstep, r -> values.add(new String(r.value(), UTF_8)));
    assertThat(values).containsExactly("paid", "paid", "10", "20");

    Producer producer = lockstep.producer().build();
    assertThat(ClientExamples.sendAndReport(producer, ProducerRecord.of("none", null, null)))
        .isEqualTo("not stored: UNKNOWN_TOPIC");

    Consumer consumer = lockstep.consumer().build();
    var written = new TopicPartition("orders", partition);
    consumer.assign(List.of(written));
    consumer.seek(written, 99);
    assertThat(ClientExamples.pollOrRestart(consumer)).isEmpty();
    assertThat(ClientExamples.pollOrRestart(consumer).get(0).offset()).isZero();
    assertThat(Bookmark.parse(ClientExamples.saveAndResume(consumer, written)).offset())
        .hasValue(consumer.position(written));
  }

  @Test
  void examplesOnACompactedTopicWork() {
    cluster.ensureTopic("prices", 3);
    Lockstep lockstep = cluster.connect();

    assertThat(ClientExamples.setPriceOfTea(lockstep, "2")).isEqualTo("stored");
    assertThat(ClientExamples.setPriceOfTea(lockstep, "3")).isEqualTo("stored");

    assertThat(ClientExamples.priceOfTea(lockstep)).contains(ClientExamples.bytes("3"));
  }

  @Test
  void manualShowsOnlyTheseExamples() throws IOException {
    assertAreExamples(snippets(Files.readString(Path.of("../docs/client.md")), "```java(.*?)```"));
  }

  @Test
  void javadocShowsOnlyTheseExamples() throws IOException {
    var shown = new ArrayList<String>();
    try (Stream<Path> files = Files.walk(Path.of("src/main/java"))) {
      for (Path source : files.filter(Files::isRegularFile).toList()) {
        String text = Files.readString(source).replaceAll("(?m)^ *\\*", "");
        shown.addAll(snippets(text, "<pre>\\{@code(.*?)}</pre>"));
      }
    }
    assertAreExamples(shown);
  }

  private static List<String> snippets(String text, String pattern) {
    return Pattern.compile(pattern, Pattern.DOTALL)
        .matcher(text)
        .results()
        .map(m -> m.group(1))
        .toList();
  }

  private static void assertAreExamples(List<String> shown) throws IOException {
    String compiled =
        Files.readString(TESTS.resolve("ClientExamples.java"))
            + Files.readString(TESTS.resolve("TelemetryExamples.java"));
    assertThat(shown)
        .isNotEmpty()
        .allSatisfy(snippet -> assertThat(compiled).containsIgnoringWhitespaces(snippet));
  }
}

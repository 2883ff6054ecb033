package dev.lockstep.cli.acceptance;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.cli.fixture.Ports;
import dev.lockstep.cli.fixture.ProcessCluster;
import dev.lockstep.cli.fixture.RunningCommand;
import dev.lockstep.cli.fixture.Sandbox;
import dev.lockstep.cli.fixture.SharedCluster;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.records.TopicPartition;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The client commands, as a user runs them against one healthy cluster. */
class CommandsIT {
  @AutoClose private static final Sandbox sandbox = new Sandbox("commands");
  private static final ProcessCluster cluster = SharedCluster.connect(sandbox);

  @Test
  void aTopicIsCreatedChangedAndDeleted() {
    sandbox.run("topic create life --partitions 2 --set max.message.bytes=2MiB").succeeds();
    assertThat(sandbox.run("topic list").succeeds().stdout()).containsPattern("life +2 +3 +0B\n");

    sandbox.run("topic alter life --set max.message.bytes=64KiB").succeeds();
    sandbox.run("topic add-partitions life --total 3").succeeds();
    cluster.awaitInSync("life");
    JsonNode topic = sandbox.run("--json topic describe life").succeeds().json();
    assertThat(topic.at("/settings/max.message.bytes").asText()).isEqualTo("65536");
    assertThat(topic.get("partitions")).hasSize(3);
    assertThat(topic.at("/partitions/0").fieldNames())
        .toIterable()
        .containsExactly(
            "partition",
            "leader",
            "preferredLeader",
            "term",
            "startOffset",
            "endOffset",
            "bytes",
            "failuresTolerated",
            "replicas",
            "compaction",
            "pinned");

    sandbox.run("topic delete life").failsWith(1, "--yes");
    sandbox.run("topic delete life --yes").succeeds();
    sandbox.run("topic describe life").failsWith(1, "\"life\"");
  }

  @Test
  void whatTheClusterRefusesIsNamed() {
    createTopic("taken");

    sandbox.run("topic create taken").failsWith(1, "\"taken\"");
    sandbox.run("topic create none --partitions 0").failsWith(2, "--partitions is 0");
    sandbox.run("topic create a/b").failsWith(1, "\"a/b\"");
    sandbox.run("topic create x --set no.such=1").failsWith(1, "no.such");
    sandbox.run("produce missing").failsWith(1, "\"missing\"", "Nothing was sent");
    sandbox.run("consume taken --from 5 --until end").failsWith(1, "offset 5", "0 to 0");
    sandbox.run("consume taken --replica n9 --until end").failsWith(1, "n9");
  }

  @Test
  void leadershipMovesAndTheStatusListsEveryNode() {
    createTopic("moved");
    String target = cluster.leaderOf("moved", 0).equals("n1") ? "n2" : "n1";

    sandbox.run("partition transfer-leader moved 0 --to " + target).succeeds();

    assertThat(cluster.leaderOf("moved", 0)).isEqualTo(target);
    JsonNode nodes = sandbox.run("cluster status --json").succeeds().json().get("nodes");
    assertThat(nodes.findValuesAsText("name")).isEqualTo(cluster.names());
    assertThat(nodes.findValuesAsText("up")).containsOnly("true");
  }

  @Test
  void aFileSavedOnWindowsComesBackAsItsRecords() throws IOException {
    createTopic("prices");
    Files.writeString(sandbox.file("prices.txt"), "\ufefftea=2=two\r\n\r\ncafé=3");

    RunningCommand produce =
        sandbox.run("produce prices --file prices.txt --key-separator = --print-acks").succeeds();

    assertThat(produce.stdout().lines())
        .containsExactly(
            "{\"line\": 1, \"partition\": 0, \"offset\": 0}",
            "{\"line\": 3, \"partition\": 0, \"offset\": 1}");
    assertThat(produce.stderr()).isEqualTo("2 acknowledged, 0 failed, 0 unknown\n");
    assertThat(contentOf("prices")).isEqualTo("2=two\n3\n");
    JsonNode records = sandbox.run("consume prices --until end --json").succeeds().json();
    assertThat(records.findValuesAsText("key")).containsExactly("tea", "café");
  }

  @Test
  void aBadLineStopsAStreamThereAndAFileBeforeItStarts() throws IOException {
    createTopic("strict");
    Files.writeString(sandbox.file("bad.txt"), "a=1\nb=2\nc\nd=4\n");

    sandbox
        .run("produce strict --key-separator = --file bad.txt")
        .failsWith(1, "Line 3", "Nothing was sent", "0 acknowledged, 1 failed");
    feed("produce strict --key-separator =", Files.readString(sandbox.file("bad.txt")))
        .failsWith(1, "Line 3", "Nothing after line 3", "2 acknowledged, 1 failed");

    assertThat(contentOf("strict")).isEqualTo("1\n2\n");
  }

  @Test
  void aRecordTooLargeForItsTopicIsRefusedByLine() throws IOException {
    createTopic("small");
    Files.writeString(sandbox.file("large.txt"), "first\n" + "x".repeat(2 << 20) + "\n");

    sandbox
        .run("produce small --file large.txt")
        .failsWith(1, "Line 2", "max.message.bytes", "1 acknowledged, 1 failed, 0 unknown");
    assertThat(contentOf("small")).isEqualTo("first\n");
  }

  @Test
  void consumePipedIntoProduceLosesNothing() throws IOException {
    createTopic("original");
    createTopic("copy");
    String records =
        """
        {"partition":0,"offset":0,"timestamp":1,"key":null,"value":"","headers":[]}
        {"partition":0,"offset":1,"timestamp":0,"key":"","value":null,"headers":[]}
        {"partition":0,"offset":2,"timestamp":3,"keyBase64":"/wA=","value":"a\\r\\n😀",\
        "headers":[{"key":"h","value":null},{"key":"h","valueBase64":"gA=="}]}
        """;
    Files.writeString(sandbox.file("records.jsonl"), records);

    sandbox
        .run("produce original --format jsonl --file records.jsonl --compression zstd")
        .succeeds();

    sandbox
        .shell(
            """
            "$LOCKSTEP" consume original --format jsonl --until end |
              "$LOCKSTEP" produce copy --format jsonl --compression lz4 --acks all
            """)
        .succeeds();

    assertThat(sandbox.run("consume copy --format jsonl --until end").succeeds().stdout())
        .isEqualTo(records);
    assertThat(sandbox.run("consume copy --from 1970-01-01T00:00:00.002Z --count 1 --json"))
        .extracting(child -> child.succeeds().json().at("/0/offset").asInt())
        .isEqualTo(2);
  }

  @Test
  void linesFlowAsTheyAreTypedEvenToAPartitionAddedLater() {
    createTopic("live");
    RunningCommand consumer = sandbox.start("consume live");
    RunningCommand producer = sandbox.spawn("produce live --print-acks").type("one\n");
    Sandbox.await("the first record").until(consumer::stdout, "one\n"::equals);
    Sandbox.await("its acknowledgement").until(() -> producer.stdout().contains("\"line\": 1"));

    producer.signal("TERM");
    producer.failsWith(143, "Interrupted", "1 acknowledged, 0 failed, 0 unknown");

    cluster.client().admin().addPartitions("live", 2);
    sandbox.start("produce live --partition 1").type("two\n").endInput().succeeds();
    Sandbox.await("the second record").until(consumer::stdout, "one\ntwo\n"::equals);
    consumer.kill();
  }

  @Test
  void aReadBeginsAtEitherEndOrTheLastRecordsAndStopsAtAnOffsetOrATime() {
    cluster.client().admin().createTopic(NewTopic.named("window").withPartitions(2));
    String produce = "produce window --format jsonl --partition ";
    feed(produce + 0, stamped(1, 2, 5)).succeeds();
    feed(produce + 1, stamped(3, 4)).succeeds();
    feed(
            produce + "1 --transactional-id window --abort",
            stamped(IntStream.range(100, 150).toArray()))
        .succeeds();
    feed(produce + 1, stamped(6)).succeeds();

    assertThat(read("window --from earliest --until latest"))
        .containsExactlyInAnyOrder(1, 2, 3, 4, 5, 6);
    assertThat(read("window --from latest --until end")).isEmpty();
    assertThat(read("window --last 3 --until end")).containsExactlyInAnyOrder(4, 5, 6);
    assertThat(read("window --last 2 --partition 1 --count 2")).containsExactly(4, 6);
    assertThat(read("window --last 99 --until end")).hasSize(6);
    assertThat(read("window --last 0 --until end")).isEmpty();
    assertThat(read("window --from 1 --until 4")).containsExactlyInAnyOrder(2, 4, 5);
    assertThat(read("window --until 1970-01-01T00:00:04Z")).containsExactlyInAnyOrder(1, 2, 3);
    assertThat(read("window --last 2 --until 1970-01-01T00:00:05Z"))
        .containsExactlyInAnyOrder(3, 4);
    assertThat(read("window --until " + Instant.now().plusMillis(500))).hasSize(6);
    assertThat(read("window --group window --until 1")).containsExactlyInAnyOrder(1, 3);
    sandbox.run("consume window --last 1 --from 0").failsWith(2, "--last or --from");
    sandbox.run("consume window --from 5 --until 2").failsWith(2, "before --from");
    sandbox.run("consume window --until earliest").failsWith(2, "--until takes");
  }

  @Test
  void theLastRecordsOfACompactedTopicAreCountedAndNotItsOffsets() {
    sandbox.run("topic create sparse --set cleanup.policy=compact").succeeds();
    feed("produce sparse --key-separator =", "a=1\nb=2\n" + "c=0\n".repeat(500) + "c=3\n")
        .succeeds();
    sandbox.run("compact sparse --wait --timeout 2m").succeeds();

    assertThat(read("sparse --last 2 --until end")).containsExactly(2, 3);
  }

  /** Records whose values are their timestamps, in seconds. */
  private static String stamped(int... seconds) {
    return IntStream.of(seconds)
        .mapToObj(
            second -> "{\"value\":\"%s\",\"timestamp\":%s}\n".formatted(second, second * 1000))
        .collect(joining());
  }

  private static List<Integer> read(String arguments) {
    return sandbox
        .run("consume " + arguments)
        .succeeds()
        .stdout()
        .lines()
        .map(Integer::valueOf)
        .toList();
  }

  @Test
  void aTopicsReplicasAreChanged() {
    createTopic("copies");

    sandbox.run("topic alter copies --replicas 4").failsWith(1, "the cluster has 3");
    assertThat(sandbox.run("topic alter copies --replicas 1").succeeds().stdout())
        .isEqualTo("Topic copies will have 1 replica of each partition.\n");

    Sandbox.await("one replica")
        .until(
            () ->
                cluster
                        .client()
                        .admin()
                        .describeTopic("copies")
                        .partitions()
                        .get(0)
                        .replicas()
                        .size()
                    == 1);
  }

  @Test
  void consumeStopsQuietlyWhenItsReaderLeaves() {
    createTopic("long");
    feed(
            "produce long",
            IntStream.rangeClosed(1, 200_000).mapToObj(n -> n + "\n").collect(joining()))
        .succeeds();

    RunningCommand head =
        sandbox.shell("\"$LOCKSTEP\" consume long --from 10 | head -n 2").succeeds();

    assertThat(head.stdout()).isEqualTo("11\n12\n");
    assertThat(head.stderr()).isEmpty();
    assertThat(cluster.node(cluster.leaderOf("long", 0)).stderr()).doesNotContain("Stream Error");
  }

  @Test
  void aKeyIsClaimedChangedAndLookedUp() {
    RunningCommand create =
        sandbox.run("topic create locks --set cleanup.policy=compact --set retention.ms=1d");
    assertThat(create.succeeds().stderr()).contains("retention.ms has no effect");
    String produce = "produce locks --key-separator = ";

    feed(produce + "--if-key-absent", "door=ann\n").succeeds();
    feed(produce + "--if-key-absent", "door=bob\n").failsWith(1, "not written", "1 failed");
    feed(produce + "--if-key-offset 0", "door=cy\n").succeeds();
    RunningCommand both = feed(produce + "--if-end-offset 2 --print-acks", "gate=di\n\nsafe=ed\n");
    assertThat(both.succeeds().stdout())
        .endsWith("{\"line\": 3, \"partition\": 0, \"offset\": 3}\n");
    feed("produce locks", "no key\n").failsWith(1, "Line 1", "key", "1 failed");

    assertThat(sandbox.run("get locks door").succeeds().stdout()).isEqualTo("cy\n");
    assertThat(
            sandbox
                .run("get locks --base64 Z2F0ZQ== --json")
                .succeeds()
                .json()
                .get("offset")
                .asInt())
        .isEqualTo(2);
    sandbox.run("get locks shed").failsWith(1, "no key \"shed\"");
  }

  @Test
  void aPartitionIsTrimmedOnlyWithConsent() {
    createTopic("trimmed");
    feed("produce trimmed", "a\nb\nc\n").succeeds();

    sandbox.run("partition trim trimmed 0 --before 3").failsWith(1, "--yes");
    sandbox.run("partition trim trimmed 0 --before 2 --yes").succeeds();

    assertThat(contentOf("trimmed")).isEqualTo("c\n");
    cluster.client().admin().trim(new TopicPartition("trimmed", 0), 3);
    assertThat(contentOf("trimmed")).isEmpty();
    sandbox.run("compact trimmed").failsWith(1, "cleanup.policy");
  }

  @Test
  void aTopicIsBackedUpCheckedAndRestoredUnderAnotherName() throws IOException {
    createTopic("saved");
    feed("produce saved", "a\nb\nc\n").succeeds();
    cluster.client().admin().trim(new TopicPartition("saved", 0), 1);

    JsonNode backup = sandbox.run("backup saved.backup --topic saved --json").succeeds().json();
    assertThat(backup.at("/topics/0/partitions/0").toString())
        .isEqualTo("{\"partition\":0,\"startOffset\":1,\"endOffset\":3,\"records\":2}");
    byte[] whole = Files.readAllBytes(sandbox.file("saved.backup"));
    Files.write(sandbox.file("cut.backup"), Arrays.copyOf(whole, whole.length - 1));

    RunningCommand check =
        sandbox.run("restore cut.backup --check --json").failsWith(3, "truncated");
    assertThat(check.json().get("fault").asText()).isEqualTo("truncated");
    sandbox.run("restore saved.backup").failsWith(1, "\"saved\" exists");
    assertThat(sandbox.run("restore saved.backup --rename saved=back").succeeds().stdout())
        .containsPattern("back +1 +3 +2\n");
    assertThat(contentOf("back")).isEqualTo("b\nc\n");
  }

  @Test
  void aDataDirectoryInUseIsRefused() {
    int base = Ports.freeBase();
    String ports = "--listen 127.0.0.1:%s --peer-listen 127.0.0.1:%s --http 127.0.0.1:%s";

    sandbox
        .spawn(
            "server --id n1 --data "
                + cluster.dataDirectory("n1")
                + " "
                + ports.formatted(base, base + 1, base + 2))
        .failsWith(1, "in use");
  }

  private static void createTopic(String name) {
    cluster.client().admin().createTopic(NewTopic.named(name));
  }

  private static RunningCommand feed(String arguments, String input) {
    return sandbox.start(arguments).type(input).endInput();
  }

  private static String contentOf(String topic) {
    return sandbox.run("consume " + topic + " --until end").succeeds().stdout();
  }
}

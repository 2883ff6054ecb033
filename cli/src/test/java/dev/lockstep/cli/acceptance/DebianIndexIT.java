package dev.lockstep.cli.acceptance;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.lockstep.cli.fixture.ProcessCluster;
import dev.lockstep.cli.fixture.RunningCommand;
import dev.lockstep.cli.fixture.Sandbox;
import dev.lockstep.cli.fixture.SharedCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Real input: the start of Debian's package index, whose records have many lines each. */
class DebianIndexIT {
  /** About 8 MB, and so several batches for each partition. */
  private static final int RECORDS = 10_000;

  private static final Pattern PACKAGE = Pattern.compile("^Package: (\\S+)", Pattern.MULTILINE);

  @AutoClose private final Sandbox sandbox = new Sandbox("debian-index");

  /** Where a record is. */
  private record Place(int partition, long offset) {
    static Place of(JsonNode json) {
      return new Place(json.get("partition").asInt(), json.get("offset").asLong());
    }
  }

  @Test
  void theIndexComesBackByteForByteFromEachReplica() throws IOException {
    sandbox.shell("apt-cache dumpavail > index || true").succeeds();
    String whole = Files.readString(sandbox.file("index"), ISO_8859_1);
    assumeTrue(!whole.isEmpty(), "There is no package index: it takes Debian and apt-get update.");
    List<String> stanzas =
        Pattern.compile("(?<=\n\n)").splitAsStream(whole).limit(RECORDS).toList();
    byte[] index = String.join("", stanzas).getBytes(ISO_8859_1);
    Files.write(sandbox.file("index.jsonl"), stanzas.stream().map(DebianIndexIT::line).toList());

    ProcessCluster cluster = SharedCluster.connect(sandbox);
    sandbox.run("topic create packages --partitions 12").succeeds();
    RunningCommand produce =
        sandbox.run("produce packages --file index.jsonl --format jsonl --print-acks").succeeds();
    var lines = new HashMap<Place, Integer>();
    produce.jsonLines().forEach(ack -> lines.put(Place.of(ack), ack.get("line").asInt()));
    assertThat(lines).hasSameSizeAs(stanzas);
    assertThat(lines.keySet().stream().map(Place::partition).distinct()).hasSize(12);

    for (String replica : cluster.names()) {
      assertThat(Arrays.mismatch(reassemble(replica, lines), index))
          .as("the first byte that differs on %s", replica)
          .isEqualTo(-1);
    }
  }

  /** Puts each record back on the line that it was acknowledged for. */
  private byte[] reassemble(String replica, Map<Place, Integer> lines) throws IOException {
    RunningCommand consume =
        sandbox.run("consume packages --until end --format jsonl --replica " + replica);
    List<JsonNode> records = consume.succeeds().jsonLines();
    Files.delete(consume.stdoutFile());
    assertThat(records.size()).isEqualTo(lines.size());
    var stanzas = new String[lines.size()];
    for (JsonNode record : records) {
      byte[] value =
          record.has("value")
              ? record.get("value").asText().getBytes(UTF_8)
              : record.get("valueBase64").binaryValue();
      String stanza = new String(value, ISO_8859_1);
      assertThat(record.get("key").asText()).isEqualTo(packageOf(stanza));
      stanzas[lines.get(Place.of(record)) - 1] = stanza;
    }
    return String.join("", stanzas).getBytes(ISO_8859_1);
  }

  /** The stanza holds one byte in each character, so nothing here depends on it being UTF-8. */
  private static String line(String stanza) {
    return JsonNodeFactory.instance
        .objectNode()
        .put("key", packageOf(stanza))
        .put("valueBase64", stanza.getBytes(ISO_8859_1))
        .toString();
  }

  private static String packageOf(String stanza) {
    Matcher name = PACKAGE.matcher(stanza);
    assertThat(name.find()).as("a package name in %s", stanza).isTrue();
    return name.group(1);
  }
}

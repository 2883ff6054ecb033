package dev.lockstep.lab.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.TextNode;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Multiset;
import com.google.common.hash.Hashing;
import java.nio.ByteBuffer;
import java.util.Base64;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.UUID;
import java.util.regex.Pattern;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** Every field of the answers in a conversation, without what any two clusters would differ in. */
final class Transcript {
  /** Addresses, and text for people. */
  private static final ImmutableSet<String> IGNORED =
      ImmutableSet.of("host", "port", "errorMessage", "documentation");

  /** Each cluster chooses its own, so only whether there is one is compared. */
  private static final Pattern CHOSEN =
      Pattern.compile(
          "clusterId|controllerId|leaderId|nodeId|(replica|isr)Nodes|leaderEpoch|producerId|sessionId");

  /** Lists have no order, so an element is known by the first of these that it has. */
  private static final ImmutableList<String> KEYS =
      ImmutableList.of(
          "name",
          "topic",
          "topicId",
          "partitionIndex",
          "index",
          "partition",
          "groupId",
          "memberId",
          "key");

  private static final Pattern UUID =
      Pattern.compile("\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}");

  private final Map<String, JsonNode> answers = new LinkedHashMap<>();
  private final Map<String, String> aliases = new HashMap<>();

  /** Gives an id that the system has chosen the name by which the script knows it. */
  void alias(Object id, String name) {
    aliases.put(id.toString(), name);
  }

  void add(String step, ApiMessage answer, short version) {
    try {
      Object json =
          Class.forName(answer.getClass().getName() + "JsonConverter")
              .getMethod("write", answer.getClass(), short.class)
              .invoke(null, answer, version);
      put(
          "%s v%s, %s".formatted(ApiKeys.forId(answer.apiKey()).name, version, step),
          (JsonNode) json);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  /** For what a script has worked out from answers. */
  void note(String step, Object value) {
    put(step, TextNode.valueOf(value.toString()));
  }

  private void put(String step, JsonNode answer) {
    answers.put("%03d %s: ".formatted(answers.size(), step), answer);
  }

  /** By step and path. */
  SortedMap<String, String> fields() {
    var fields = new TreeMap<String, String>();
    answers.forEach((step, answer) -> flatten(step, "", answer, fields));
    return fields;
  }

  private void flatten(String path, String name, JsonNode node, Map<String, String> fields) {
    if (node.path("errorCode").asInt() != 0) {
      // A client reads nothing else of a part that has failed.
      flatten(path + ".errorCode", "errorCode", node.get("errorCode"), fields);
    } else if (node.isObject()) {
      node.properties().stream()
          .filter(field -> !IGNORED.contains(field.getKey()))
          .forEach(
              field ->
                  flatten(path + "." + field.getKey(), field.getKey(), field.getValue(), fields));
    } else if (node.isArray()) {
      Multiset<String> seen = HashMultiset.create();
      for (JsonNode element : node) {
        String key =
            KEYS.stream()
                .filter(element::hasNonNull)
                .findFirst()
                .map(field -> textOf(field, element.get(field)))
                .orElse("");
        flatten(path + "[" + key + "'".repeat(seen.add(key, 1)) + "]", name, element, fields);
      }
    } else {
      fields.put(path, textOf(name, node));
    }
  }

  private String textOf(String name, JsonNode value) {
    String text = value.asText();
    if (name.endsWith("rrorCode")) {
      return Errors.forCode(value.shortValue()).name();
    } else if (name.equals("records")) {
      return describe(value.isNull() ? new byte[0] : Base64.getDecoder().decode(text));
    } else if (CHOSEN.matcher(name).matches()) {
      return text.equals(name.equals("sessionId") ? "0" : "-1") ? "none" : "some";
    }
    return aliases.getOrDefault(text, UUID.matcher(text).replaceAll("<uuid>"));
  }

  /** A batch that Kafka has cut short at a limit is left out, as clients do. */
  private static String describe(byte[] records) {
    var text = new StringJoiner(" ");
    for (RecordBatch batch : MemoryRecords.readableRecords(ByteBuffer.wrap(records)).batches()) {
      batch.ensureValid();
      var content = Hashing.crc32c().newHasher();
      batch.forEach(
          record ->
              content.putString(
                  List.of(record.offset(), new SimpleRecord(record).hashCode()).toString(), UTF_8));
      text.add(
          "%s-%s/%s/%s/%s/%s"
              .formatted(
                  batch.baseOffset(),
                  batch.lastOffset(),
                  batch.compressionType(),
                  batch.maxTimestamp(),
                  batch.baseSequence(),
                  content.hash()));
    }
    return text.toString();
  }
}

package dev.lockstep.server.listener.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.TreeMap;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.types.BoundField;
import org.apache.kafka.common.protocol.types.Schema;
import org.apache.kafka.common.protocol.types.Struct;
import org.apache.kafka.common.protocol.types.TaggedFields;
import org.apache.kafka.common.protocol.types.Type;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.jspecify.annotations.Nullable;

/**
 * A plausible request of any kind and version about the given things. It is filled in from Kafka's
 * schema by the names of the fields, so a request that is newly served needs no sample of its own.
 */
record KafkaSamples(
    String topic, Uuid topicId, String group, String transactionalId, long producerId) {
  /** How a request that has a choice says what it is about. */
  enum Form {
    BY_NAME,
    BY_ID,
    EVERYTHING
  }

  ApiMessage of(ApiKeys key, short version, Form form) {
    Struct fields = fill(key.messageType.requestSchemas()[version], "", form);
    ByteBuffer bytes = ByteBuffer.allocate(fields.sizeOf());
    fields.writeTo(bytes);
    ApiMessage request = key.messageType.newRequest();
    request.read(new ByteBufferAccessor(bytes.flip()), version);
    return request;
  }

  private Struct fill(Schema schema, String within, Form form) {
    var struct = new Struct(schema);
    for (BoundField field : schema.fields()) {
      struct.set(field, valueOf(field.def.name, field.def.type, within, form));
    }
    if (struct.hasField("topic_id") && struct.hasField("name")) {
      if (form == Form.BY_ID) {
        struct.set("name", null);
      } else {
        struct.set("topic_id", Uuid.ZERO_UUID);
      }
    }
    return struct;
  }

  private @Nullable Object valueOf(String name, Type type, String within, Form form) {
    if (type instanceof TaggedFields) {
      return new TreeMap<Integer, Object>();
    } else if (type.isArray()) {
      return arrayOf(name, type, form);
    } else if (type instanceof Schema nested) {
      return type.isNullable() ? null : fill(nested, name, form);
    }
    return switch (type.toString().replace("COMPACT_", "").replace("NULLABLE_", "")) {
      case "BOOLEAN" -> false;
      case "INT8" -> (byte) numberOf(name);
      case "INT16" -> (short) numberOf(name);
      case "INT32" -> (int) numberOf(name);
      case "INT64" -> numberOf(name);
      case "FLOAT64" -> 1e9;
      case "UUID" -> topicId;
      case "STRING" -> textOf(name, within, type.isNullable());
      case "BYTES" -> ByteBuffer.allocate(0);
      case "RECORDS" ->
          MemoryRecords.withRecords(Compression.NONE, new SimpleRecord("forged".getBytes(UTF_8)));
      default -> throw new IllegalArgumentException("No sample for " + name + " of " + type);
    };
  }

  private @Nullable Object arrayOf(String name, Type type, Form form) {
    if (type.isNullable() && form == Form.EVERYTHING) {
      return null;
    }
    Type element = type.arrayElementType().orElseThrow();
    boolean staysEmpty =
        name.matches("assignments|forgotten_topics_data|configuration_keys")
            || (name.contains("filter") && !(element instanceof Schema))
            // A member that joins owns none.
            || (name.equals("topic_partitions") && element.toString().contains("topic_id"));
    return staysEmpty ? new Object[0] : new Object[] {valueOf(name, element, name, form)};
  }

  private long numberOf(String name) {
    if (name.endsWith("producer_id")) {
      return producerId;
    } else if (name.matches(".*timeout_ms|.*max_bytes|.*_limit")) {
      return 10_000;
    } else if (name.matches(
        "acks|replica_id|node_id|.*leader_epoch|session_epoch|generation_id.*|duration_filter")) {
      return -1;
    } else if (name.matches(
        "offset|committed_offset|num_partitions|replication_factor|replicas|endpoint_type")) {
      return 1;
    } else if (name.matches("count|resource_type.*")) {
      // As a kind of resource, a topic.
      return 2;
    }
    // An ACL that allows reading by a literal name.
    return name.matches(".*pattern_type.*|operation|permission_type") ? 3 : 0;
  }

  private @Nullable String textOf(String name, String within, boolean nullable) {
    if (within.equals("configs")) {
      return name.equals("name") ? "retention.ms" : "60000";
    } else if (name.startsWith("entity_")) {
      return name.equals("entity_type") ? "user" : "outsider";
    } else if (within.equals("ops")) {
      return "producer_byte_rate";
    } else if (name.matches(".*transactional_ids?")) {
      return transactionalId;
    } else if (name.matches("group_ids?|groups|groups_names|key|coordinator_keys")) {
      return group;
    } else if (name.matches("name|topic|.*topic_names?|resource_name.*")) {
      return topic;
    } else if (name.startsWith("principal")) {
      return "User:outsider";
    } else if (name.startsWith("host")) {
      return "*";
    }
    return nullable ? null : "consumer";
  }
}

package dev.lockstep.cli.terminal;

import com.fasterxml.jackson.annotation.JsonValue;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.lockstep.client.records.TopicPartition;
import java.io.UncheckedIOException;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * What {@code --json} prints. Scripts depend on the fields, so each is spelled out where it is
 * made, not derived from a class that might be renamed.
 */
public final class JsonObject {
  @JsonValue private final Map<String, @Nullable Object> fields = new LinkedHashMap<>();

  public static JsonObject of(TopicPartition partition) {
    return new JsonObject()
        .with("topic", partition.topic())
        .with("partition", partition.partition());
  }

  /** Takes a {@link #plain} value, another object, or a list or map of those. */
  public JsonObject with(String name, @Nullable Object value) {
    fields.put(name, plain(value));
    return this;
  }

  /** Unwraps an optional, and spells an enum constant as the command does everywhere. */
  public static @Nullable Object plain(@Nullable Object value) {
    if (value instanceof Optional<?> optional) {
      return optional.orElse(null);
    } else if (value instanceof OptionalLong optional) {
      return optional.isPresent() ? optional.getAsLong() : null;
    } else if (value instanceof Enum<?> constant) {
      return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
    return value;
  }

  @Override
  public String toString() {
    try {
      return ControlCharacters.escape(Lazy.MAPPER.writeValueAsString(this));
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A command that prints no JSON starts sooner without it. */
  private static final class Lazy {
    static final ObjectMapper MAPPER = new ObjectMapper();
  }
}

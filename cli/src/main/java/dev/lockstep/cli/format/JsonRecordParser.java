package dev.lockstep.cli.format;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonParser.NumberType;
import com.fasterxml.jackson.core.JsonToken;
import com.google.common.base.Utf8;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.records.Header;
import dev.lockstep.wire.Limits;
import dev.lockstep.wire.UserText;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads the one record on a line. It refuses what it does not know, because a misspelt "value"
 * would otherwise be stored as a tombstone.
 */
record JsonRecordParser(JsonParser json) {

  /** Call at the first token. */
  ProducerRecord parse(String topic) throws IOException, BadLineException {
    require(
        !json.hasToken(JsonToken.START_ARRAY),
        "It is an array. Put each record on a line of its own, as jq -c '.[]' does.");
    require(
        json.hasToken(JsonToken.START_OBJECT),
        "It is not a JSON object such as {\"key\": \"k\", \"value\": \"v\"}.");
    byte[] key = null;
    byte[] value = null;
    List<Header> headers = List.of();
    Long timestamp = null;
    for (String field = nextField(); field != null; field = nextField()) {
      switch (field) {
        case "key", "keyBase64" -> key = bytes(field, key);
        case "value", "valueBase64" -> value = bytes(field, value);
        case "headers" -> headers = headers();
        case "timestamp" -> timestamp = timestamp();
        case "partition", "offset" -> json.skipChildren();
        default ->
            throw new BadLineException(
                "A record has no field "
                    + UserText.quote(field)
                    + ". Use key, value, keyBase64, valueBase64, headers and timestamp, or send"
                    + " each line as a value with --format lines.");
      }
    }
    require(json.nextToken() == null, "More follows the record. Put each on a line of its own.");
    var record = ProducerRecord.of(topic, key, value).withHeaders(headers);
    return timestamp == null ? record : record.withTimestampMs(timestamp);
  }

  private List<Header> headers() throws IOException, BadLineException {
    var headers = new ArrayList<Header>();
    if (json.hasToken(JsonToken.VALUE_NULL)) {
      return headers;
    }
    String shape = "\"headers\" must be a list such as [{\"key\": \"h\", \"value\": \"x\"}].";
    require(json.hasToken(JsonToken.START_ARRAY), shape);
    while (json.nextToken() != JsonToken.END_ARRAY) {
      require(json.hasToken(JsonToken.START_OBJECT), shape);
      require(
          headers.size() < Limits.MAX_HEADERS_PER_RECORD,
          "It has more than " + Limits.MAX_HEADERS_PER_RECORD + " headers.");
      headers.add(header());
    }
    return headers;
  }

  @SuppressWarnings("NullAway") // Javac 17 drops @Nullable from a compact constructor's arrays.
  private Header header() throws IOException, BadLineException {
    String key = null;
    byte[] value = null;
    for (String field = nextField(); field != null; field = nextField()) {
      switch (field) {
        case "key" -> key = text(field);
        case "value", "valueBase64" -> value = bytes(field, value);
        default ->
            throw new BadLineException(
                "A header has no field "
                    + UserText.quote(field)
                    + ". Use key, value and valueBase64.");
      }
    }
    if (key == null) {
      throw new BadLineException("A header lacks its \"key\".");
    }
    return new Header(key, value);
  }

  private @Nullable Long timestamp() throws IOException, BadLineException {
    if (json.hasToken(JsonToken.VALUE_NULL)) {
      return null;
    }
    require(
        json.hasToken(JsonToken.VALUE_NUMBER_INT)
            && json.getNumberType() != NumberType.BIG_INTEGER
            && json.getLongValue() >= 0,
        "\"timestamp\" must be a whole number of milliseconds since 1970, such as 1700000000000.");
    return json.getLongValue();
  }

  /** Reads a field or its Base64 twin, given what the other of the two held. */
  private byte @Nullable [] bytes(String field, byte @Nullable [] twin)
      throws IOException, BadLineException {
    String text = text(field);
    if (text == null) {
      return twin;
    }
    if (twin != null) {
      String plain = field.replace("Base64", "");
      throw new BadLineException("Give \"" + plain + "\" or \"" + plain + "Base64\", not both.");
    }
    try {
      return field.endsWith("Base64") ? Base64.getDecoder().decode(text) : text.getBytes(UTF_8);
    } catch (IllegalArgumentException e) {
      throw new BadLineException("\"" + field + "\" is not Base64: " + e.getMessage() + ".");
    }
  }

  private @Nullable String text(String field) throws IOException, BadLineException {
    if (json.hasToken(JsonToken.VALUE_NULL)) {
      return null;
    }
    if (!json.hasToken(JsonToken.VALUE_STRING)) {
      throw new BadLineException("\"" + field + "\" must be a string or null. Put it in quotes.");
    }
    String text = json.getText();
    try {
      // Encoding would silently turn half of a surrogate pair into a question mark.
      int unused = Utf8.encodedLength(text);
    } catch (IllegalArgumentException e) {
      throw new BadLineException("\"" + field + "\" holds half of a surrogate pair.");
    }
    return text;
  }

  /** Moves to the next field's value and returns its name, or null at the end of the object. */
  private @Nullable String nextField() throws IOException {
    String name = json.nextFieldName();
    if (name != null) {
      json.nextToken();
    }
    return name;
  }

  private static void require(boolean condition, String problem) throws BadLineException {
    if (!condition) {
      throw new BadLineException(problem);
    }
  }
}

package dev.lockstep.cli.format;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.core.io.JsonEOFException;
import com.google.common.base.Utf8;
import com.google.common.primitives.Bytes;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.records.Header;
import dev.lockstep.wire.Limits;
import dev.lockstep.wire.UserText;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A line is a JSON object. Whatever a record holds survives being printed and parsed. */
public final class JsonLines implements RecordFormat {
  private static final JsonFactory JSON =
      JsonFactory.builder().enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION).build();

  /** An escape takes six bytes for one; the seventh covers the names of the fields. */
  private static final int MAX_LINE_BYTES = 7 * Limits.MAX_RECORD_BYTES;

  @Override
  public int maxLineBytes() {
    return MAX_LINE_BYTES;
  }

  @Override
  public Optional<ProducerRecord> parse(String topic, byte[] line) throws BadLineException {
    // JSON has no NUL, and the parser would take one for a sign of UTF-16.
    if (!Utf8.isWellFormed(line) || Bytes.contains(line, (byte) 0)) {
      throw new BadLineException(
          "It is not UTF-8. Save the file as UTF-8, and put other bytes in \"valueBase64\".");
    }
    // The parser skips a byte-order mark, which files that were joined with cat have on any line.
    try (JsonParser json = JSON.createParser(line)) {
      return json.nextToken() == null
          ? Optional.empty()
          : Optional.of(new JsonRecordParser(json).parse(topic));
    } catch (JsonEOFException e) {
      throw new BadLineException("Its JSON is unfinished. Put each record on one line.");
    } catch (JsonParseException e) {
      throw new BadLineException(explain(e));
    } catch (StreamConstraintsException e) {
      throw new BadLineException("A name, a number or a string in it is too long.");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String explain(JsonParseException malformed) {
    // Jackson has no class for this one.
    if (malformed.getOriginalMessage().startsWith("Duplicate")) {
      String field = malformed.getProcessor().getParsingContext().getCurrentName();
      return "It has the field " + UserText.quote(field) + " twice.";
    }
    return "It is not valid JSON near byte %s. To send lines as they are, use --format lines."
        .formatted(malformed.getLocation().getColumnNr());
  }

  @Override
  public byte[] print(ConsumerRecord record) {
    var line = new ByteArrayOutputStream(256);
    try (JsonGenerator json = JSON.createGenerator(line)) {
      json.writeStartObject();
      json.writeNumberField("partition", record.partition());
      json.writeNumberField("offset", record.offset());
      json.writeNumberField("timestamp", record.timestampMs());
      writeBytes(json, "key", record.key());
      writeBytes(json, "value", record.value());
      json.writeArrayFieldStart("headers");
      for (Header header : record.headers()) {
        json.writeStartObject();
        json.writeStringField("key", header.key());
        writeBytes(json, "value", header.value());
        json.writeEndObject();
      }
      json.writeEndArray();
      json.writeEndObject();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return line.toByteArray();
  }

  private static void writeBytes(JsonGenerator json, String field, byte @Nullable [] bytes)
      throws IOException {
    if (bytes == null) {
      json.writeNullField(field);
    } else if (Utf8.isWellFormed(bytes)) {
      json.writeFieldName(field);
      json.writeUTF8String(bytes, 0, bytes.length);
    } else {
      json.writeBinaryField(field + "Base64", bytes);
    }
  }
}

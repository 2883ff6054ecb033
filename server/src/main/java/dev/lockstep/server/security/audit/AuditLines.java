package dev.lockstep.server.security.audit;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.util.JsonFormat;
import dev.lockstep.api.v1.AuditEvent;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Optional;

/** An event as one line of JSON. */
final class AuditLines {
  /** Of fixed width, so that times compare as text. */
  static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSS'Z'").withZone(ZoneOffset.UTC);

  private AuditLines() {}

  static int bytesOf(String line) {
    return line.getBytes(UTF_8).length + 1;
  }

  static String of(AuditEvent event) {
    try {
      return JsonFormat.printer().omittingInsignificantWhitespace().print(event);
    } catch (InvalidProtocolBufferException e) {
      throw new IllegalStateException("An event has only plain fields", e);
    }
  }

  /** Empty for a line that a crash has cut short. */
  static Optional<AuditEvent> parse(String line) {
    AuditEvent.Builder event = AuditEvent.newBuilder();
    try {
      JsonFormat.parser().ignoringUnknownFields().merge(line, event);
      return Optional.of(event.build());
    } catch (InvalidProtocolBufferException torn) {
      return Optional.empty();
    }
  }
}

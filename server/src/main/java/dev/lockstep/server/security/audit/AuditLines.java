package dev.lockstep.server.security.audit;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.util.JsonFormat;
import dev.lockstep.api.v1.AuditEvent;
import java.util.Optional;

/** An event as one line of JSON. */
final class AuditLines {
  private AuditLines() {}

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

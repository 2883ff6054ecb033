package dev.lockstep.server.security.audit;

import com.google.common.base.Ascii;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import com.google.protobuf.TextFormat;
import dev.lockstep.wire.UserText;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * An administrative change, as the audit log shows it.
 *
 * @param request not called for a caller that is refused. It must hold no record and no secret.
 * @param routineOn present if programs make such changes all the time, as they do when they commit
 *     offsets outside a group or trim a topic: the name of what is changed
 */
public record Change(String action, Supplier<String> request, Optional<String> routineOn) {
  private static final int MAX_REQUEST_CHARS = 16 << 10;

  /** As long as any valid name. One is kept for an hour, and has not been validated yet. */
  private static final int MAX_RESOURCE_CHARS = 512;

  /** Named after the request's call. */
  public static Change of(Message request) {
    return of(request.getDescriptorForType().getName().replace("Request", ""), () -> request);
  }

  public static Change of(String action, Supplier<? extends Message> request) {
    return described(action, () -> textOf(request.get()));
  }

  /** Protobuf leaves out a 0, which would make partition 0 look like the whole topic. */
  public static String textOf(Message message) {
    var text =
        new StringBuilder(TextFormat.printer().escapingNonAscii(false).shortDebugString(message));
    for (String name : List.of("partition", "offset")) {
      FieldDescriptor field = message.getDescriptorForType().findFieldByName(name);
      if (field != null
          && !field.hasPresence()
          && !field.isRepeated()
          && !message.hasField(field)) {
        text.append(' ').append(name).append(": 0");
      }
    }
    return text.toString();
  }

  public static Change described(String action, Supplier<String> request) {
    return new Change(action, request, Optional.empty());
  }

  public Change routineOn(String resource) {
    return new Change(
        action, request, Optional.of(Ascii.truncate(resource, MAX_RESOURCE_CHARS, "")));
  }

  String requestText() {
    return shown(request.get());
  }

  static String shown(String text) {
    return Ascii.truncate(UserText.withoutSecrets(text), MAX_REQUEST_CHARS, "...");
  }
}

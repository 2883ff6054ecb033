package dev.lockstep.cli.admin;

import com.google.common.base.Ascii;
import com.google.common.net.InetAddresses;
import dev.lockstep.cli.terminal.Terminal;
import dev.lockstep.client.admin.AccessAdmin;
import dev.lockstep.client.admin.AccessAdmin.Caller;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.wire.UserText;
import java.util.List;
import java.util.Optional;

/** Points out a caller without a rule, since a mistyped name makes a new caller. */
final class NoRightsNote {
  private NoRightsNote() {}

  static void print(Terminal terminal, AccessAdmin access, String name) {
    try {
      text(name, access.list()).ifPresent(terminal::note);
    } catch (LockstepException onlyAHint) {
      // The change is made, and its result, which may be a new token, must still be printed.
    }
  }

  static Optional<String> text(String name, List<Caller> callers) {
    // An address names a caller only without TLS, where none needs a right.
    if (InetAddresses.isInetAddress(name)
        || callers.stream().anyMatch(each -> each.name().equals(name) && !each.rules().isEmpty())) {
      return Optional.empty();
    }
    String advice =
        callers.stream()
            .map(Caller::name)
            .filter(other -> !other.equals(name) && Ascii.equalsIgnoreCase(other, name))
            .findFirst()
            .map(other -> "Did you mean " + UserText.quote(other) + "? Names are case-sensitive.")
            .orElse("Check the name, or give it some with `lockstep access grant`.");
    return Optional.of("Caller " + UserText.quote(name) + " has no rights yet. " + advice);
  }
}

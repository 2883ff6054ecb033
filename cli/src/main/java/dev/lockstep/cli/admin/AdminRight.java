package dev.lockstep.cli.admin;

import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import java.util.function.Supplier;

/** For a command that needs the right admin, but begins with a call that needs only read. */
final class AdminRight {
  private AdminRight() {}

  /** The node's refusal alone would have the user ask for too little. */
  static <T> T namedIfRefused(Supplier<T> call) {
    try {
      return call.get();
    } catch (LockstepException e) {
      if (e.reason() != Reason.PERMISSION_DENIED) {
        throw e;
      }
      throw new CommandFailure(
          "This command needs the right admin on the cluster, which includes read. "
              + e.getMessage());
    }
  }
}

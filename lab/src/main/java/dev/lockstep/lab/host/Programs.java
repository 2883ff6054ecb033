package dev.lockstep.lab.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.lab.support.LabException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Runs short programs to their end. */
public final class Programs {
  private Programs() {}

  /** Returns what it printed. */
  public static String run(String... command) {
    return run(new ProcessBuilder(command), command[0]);
  }

  static String run(ProcessBuilder command, String program) {
    try {
      Process process = command.redirectErrorStream(true).start();
      String output = new String(process.getInputStream().readAllBytes(), UTF_8).strip();
      if (process.onExit().join().exitValue() != 0) {
        throw new LabException(program + " failed: " + output);
      }
      return output;
    } catch (IOException e) {
      throw new LabException("Cannot run " + program, e);
    }
  }

  /**
   * Out of Ctrl-C's reach, which would leave a mount or a namespace half made, but not for ever.
   */
  static String runToTheEnd(String... command) {
    var shielded = new ArrayList<>(List.of("setsid", "timeout", "60"));
    shielded.addAll(List.of(command));
    return run(new ProcessBuilder(shielded), command[0]);
  }

  static boolean succeeds(String... command) {
    try {
      runToTheEnd(command);
      return true;
    } catch (LabException e) {
      return false;
    }
  }
}

package dev.lockstep.lab.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.List;

/** Runs short programs to their end. */
public final class Programs {
  private Programs() {}

  /** Returns what it printed. */
  public static String run(String... command) {
    return run(List.of(command));
  }

  public static String run(List<String> command) {
    try {
      Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
      String output = new String(process.getInputStream().readAllBytes(), UTF_8).strip();
      if (process.onExit().join().exitValue() != 0) {
        throw new LabException(command.get(0) + " failed: " + output);
      }
      return output;
    } catch (IOException e) {
      throw new LabException("Cannot run " + command.get(0), e);
    }
  }
}

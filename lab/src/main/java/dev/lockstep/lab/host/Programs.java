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
    return run(new ProcessBuilder(command));
  }

  static String run(ProcessBuilder command) {
    String program = command.command().get(0);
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

  static boolean succeeds(String... command) {
    try {
      run(command);
      return true;
    } catch (LabException e) {
      return false;
    }
  }
}

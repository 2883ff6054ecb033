package dev.lockstep.server.storage.disk;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.Arrays;
import java.util.List;

/** Runs the system's tools. */
final class Programs {
  private Programs() {}

  /** The output of a command that must succeed. */
  static String run(Object... words) throws IOException {
    List<String> command = Arrays.stream(words).map(String::valueOf).toList();
    Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8).strip();
    if (process.onExit().join().exitValue() != 0) {
      throw new IOException(command + " failed: " + output);
    }
    return output;
  }
}

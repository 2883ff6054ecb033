package dev.lockstep.lab;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** {@code bin/lockstep lab} as a user runs it, with its results in {@code out}. */
final class LabProcess implements AutoCloseable {
  private final Process process;
  private final Path output;
  final Path out;

  LabProcess(Path scratch, List<String> arguments) throws IOException {
    out = scratch.resolve("out");
    output = scratch.resolve("output");
    var command = new ArrayList<>(List.of(System.getProperty("lockstep.launcher"), "lab"));
    command.addAll(arguments);
    command.add("--out=" + out);
    process =
        new ProcessBuilder(command)
            .redirectErrorStream(true)
            .redirectOutput(output.toFile())
            .start();
  }

  String output() throws IOException {
    return Files.readString(output);
  }

  ProcessHandle handle() {
    return process.toHandle();
  }

  int awaitExit() throws InterruptedException {
    assertThat(process.waitFor(6, TimeUnit.MINUTES)).as("finished").isTrue();
    return process.exitValue();
  }

  JsonNode awaitResults() throws IOException, InterruptedException {
    int exitCode = awaitExit();
    System.out.println(output());
    assertThat(exitCode).as(output()).isZero();
    return new ObjectMapper().readTree(out.resolve("results.json").toFile());
  }

  /** SIGTERM lets it clean up. */
  @Override
  public void close() {
    process.destroy();
    process.onExit().join();
  }
}

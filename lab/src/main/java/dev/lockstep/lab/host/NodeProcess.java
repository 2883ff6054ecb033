package dev.lockstep.lab.host;

import com.google.common.base.Splitter;
import dev.lockstep.lab.support.Io;
import dev.lockstep.lab.support.LabException;
import dev.lockstep.lab.support.Waiting;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.LongConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One server that the lab started, and can therefore signal and start again. */
public final class NodeProcess {
  private final String name;
  private final Path data;
  private final ProcessBuilder command;
  private final Path log;
  private @Nullable Process process;
  private LongConsumer afterRun = pid -> {};
  private boolean paused;
  private boolean retired;

  NodeProcess(String name, Path data, ProcessBuilder command, Path log) {
    this.name = name;
    this.data = data;
    this.log = log;
    this.command =
        command
            .redirectErrorStream(true)
            .redirectOutput(ProcessBuilder.Redirect.appendTo(log.toFile()));
  }

  public String name() {
    return name;
  }

  public Path data() {
    return data;
  }

  /** The action is given the id that the process had. */
  synchronized void afterEachRun(LongConsumer action) {
    afterRun = action;
  }

  /** From its next start on. */
  public synchronized void addArgument(String argument) {
    command.command().add(argument);
  }

  /** From its next start on. */
  public synchronized void setVariable(String variable, String value) {
    command.environment().put(variable, value);
  }

  /** The value that its command line gives as {@code --NAME=VALUE}. */
  public synchronized Optional<String> flag(String flagName) {
    String start = "--" + flagName + "=";
    return command.command().stream()
        .filter(argument -> argument.startsWith(start))
        .map(argument -> argument.substring(start.length()))
        .findFirst();
  }

  public synchronized void start() {
    if (retired) {
      throw LabException.stopping();
    }
    process = Io.call("start " + name, command::start);
    paused = false;
  }

  /** SIGKILL, which also ends a paused process. */
  public synchronized void kill() {
    if (process != null) {
      process.destroyForcibly().onExit().join();
      afterRun.accept(process.pid());
      process = null;
    }
  }

  synchronized void retire() {
    retired = true;
    kill();
  }

  /** SIGTERM, and waits for it to end. */
  public void stop() {
    Process stopping = running();
    stopping.destroy();
    Waiting.until(name + " to stop", () -> !stopping.isAlive());
    kill();
  }

  public void pause() {
    pauseAll(List.of(this));
  }

  /** With one call, so that none runs on for much longer than another. */
  static void pauseAll(List<NodeProcess> nodes) {
    var command = new ArrayList<>(List.of("kill", "-STOP"));
    nodes.forEach(node -> command.add(node.notePaused(true)));
    if (!nodes.isEmpty()) {
      Programs.run(command.toArray(String[]::new));
    }
  }

  public void resume() {
    Programs.run("kill", "-CONT", notePaused(false));
  }

  /** Returns the process id. */
  private synchronized String notePaused(boolean now) {
    paused = now;
    return Long.toString(running().pid());
  }

  /** Whether it has a process, which may be paused. */
  public synchronized boolean isUp() {
    return process != null && process.isAlive();
  }

  public synchronized boolean isResponsive() {
    return isUp() && !paused;
  }

  /** Fails the run if the process has ended by itself. */
  public synchronized void checkAlive() {
    if (retired) {
      throw LabException.stopping();
    }
    Optional<String> crash = crash();
    if (crash.isPresent()) {
      throw new LabException(crash.get());
    }
  }

  /** The condition, which first fails the run if one of the nodes has ended by itself. */
  public static Callable<Boolean> whileAlive(List<NodeProcess> nodes, Callable<Boolean> condition) {
    return () -> {
      nodes.forEach(NodeProcess::checkAlive);
      return condition.call();
    };
  }

  /** The last line of its log that begins so; empty if none does. */
  public String lastLogged(String start) {
    try (Stream<String> lines = Files.lines(log, StandardCharsets.ISO_8859_1)) {
      return lines.filter(line -> line.startsWith(start)).reduce("", (earlier, later) -> later);
    } catch (IOException e) {
      throw new LabException("Cannot read " + log, e);
    }
  }

  /** How it ended, if it did so by itself. */
  public synchronized Optional<String> crash() {
    return Optional.ofNullable(process)
        .filter(started -> !started.isAlive())
        .map(ended -> name + " exited with code " + ended.exitValue() + ". See " + log + ".");
  }

  public Duration cpuTime() {
    return running().info().totalCpuDuration().orElseThrow();
  }

  public long residentBytes() {
    return procField("status", "VmRSS:") * 1024;
  }

  /** Since it started. */
  public long peakResidentBytes() {
    return procField("status", "VmHWM:") * 1024;
  }

  /** What is left on its heap after a full collection, for which this stops it. */
  public long liveHeapBytes() {
    Path jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd");
    String histogram =
        Programs.run(jcmd.toString(), Long.toString(running().pid()), "GC.class_histogram");
    // It ends with the total.
    return Long.parseLong(histogram.substring(histogram.lastIndexOf(' ') + 1));
  }

  /** What it has had to fetch from the disk, as opposed to the page cache. */
  public long bytesReadFromDisk() {
    return procField("io", "read_bytes:");
  }

  private long procField(String file, String field) {
    Path path = Path.of("/proc", Long.toString(running().pid()), file);
    List<String> lines =
        Io.call("read Linux's /proc, which this workload needs", () -> Files.readAllLines(path));
    String line = lines.stream().filter(l -> l.startsWith(field)).findAny().orElseThrow();
    return Long.parseLong(Splitter.onPattern("\\s+").splitToList(line).get(1));
  }

  private synchronized Process running() {
    checkAlive();
    return Objects.requireNonNull(process, "The node is not started");
  }
}

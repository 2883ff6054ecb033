package dev.lockstep.lab.host;

import com.google.common.base.Splitter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One server that the lab started, and can therefore signal and start again. */
public final class NodeProcess {
  private final String name;
  private final Path data;
  private final ProcessBuilder command;
  private final Path log;
  private @Nullable Process process;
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

  public synchronized void start() {
    if (retired) {
      throw new LabException("The lab is stopping.");
    }
    try {
      process = command.start();
    } catch (IOException e) {
      throw new LabException("Cannot start " + name, e);
    }
  }

  /** SIGKILL, which also ends a paused process. */
  public synchronized void kill() {
    if (process != null) {
      process.destroyForcibly().onExit().join();
      process = null;
    }
  }

  synchronized void retire() {
    retired = true;
    kill();
  }

  public void pause() {
    Programs.run("kill", "-STOP", Long.toString(running().pid()));
  }

  public void resume() {
    Programs.run("kill", "-CONT", Long.toString(running().pid()));
  }

  /** Fails the run if the process has ended by itself. */
  public synchronized void checkAlive() {
    if (process != null && !process.isAlive()) {
      throw new LabException(
          name + " exited with code " + process.exitValue() + ". See " + log + ".");
    }
  }

  public Duration cpuTime() {
    return running().info().totalCpuDuration().orElseThrow();
  }

  public long residentBytes() {
    return procField("status", "VmRSS:") * 1024;
  }

  /** What it has had to fetch from the disk, as opposed to the page cache. */
  public long bytesReadFromDisk() {
    return procField("io", "read_bytes:");
  }

  private long procField(String file, String field) {
    Path path = Path.of("/proc", Long.toString(running().pid()), file);
    try {
      String line =
          Files.readAllLines(path).stream()
              .filter(l -> l.startsWith(field))
              .findAny()
              .orElseThrow();
      return Long.parseLong(Splitter.onPattern("\\s+").splitToList(line).get(1));
    } catch (IOException e) {
      throw new LabException("This workload needs Linux's /proc", e);
    }
  }

  private synchronized Process running() {
    checkAlive();
    return Objects.requireNonNull(process, "The node is not started");
  }
}

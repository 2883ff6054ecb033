package dev.lockstep.server.runtime.diagnostics;

import com.google.common.collect.Lists;
import dev.lockstep.server.runtime.config.Release;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryManagerMXBean;
import java.lang.management.MonitorInfo;
import java.lang.management.OperatingSystemMXBean;
import java.lang.management.RuntimeMXBean;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.time.Instant;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;

/**
 * Describes the JVM. Its arguments, system properties and environment may hold secrets, and stay
 * out.
 */
final class JvmReports {
  private JvmReports() {}

  static String runtime() {
    OperatingSystemMXBean system = ManagementFactory.getOperatingSystemMXBean();
    RuntimeMXBean jvm = ManagementFactory.getRuntimeMXBean();
    return String.join(
        "\n",
        "release: " + Release.THIS.version(),
        "time: " + Instant.now(),
        "started: " + Instant.ofEpochMilli(jvm.getStartTime()),
        "java: " + jvm.getVmName() + " " + Runtime.version() + " by " + jvm.getVmVendor(),
        "collectors: "
            + Lists.transform(
                ManagementFactory.getGarbageCollectorMXBeans(), MemoryManagerMXBean::getName),
        "largest heap: " + (Runtime.getRuntime().maxMemory() >> 20) + " MiB",
        "system: " + system.getName() + " " + system.getVersion() + " on " + system.getArch(),
        "processors: " + system.getAvailableProcessors(),
        "load average: " + system.getSystemLoadAverage());
  }

  /** With whole stacks, which {@link ThreadInfo#toString} cuts to eight frames. */
  static String threads() {
    ThreadMXBean jvm = ManagementFactory.getThreadMXBean();
    var dump = new StringBuilder();
    long[] deadlocked = jvm.findDeadlockedThreads();
    if (deadlocked != null) {
      dump.append("Deadlocked threads: ").append(Arrays.toString(deadlocked)).append("\n\n");
    }
    // To list the other locks that each thread holds would stop the JVM for a walk of the heap.
    for (ThreadInfo thread :
        jvm.dumpAllThreads(/* lockedMonitors= */ true, /* lockedSynchronizers= */ false)) {
      dump.append(
          "\"%s\" #%s %s cpu=%sms"
              .formatted(
                  thread.getThreadName(),
                  thread.getThreadId(),
                  thread.getThreadState(),
                  TimeUnit.NANOSECONDS.toMillis(jvm.getThreadCpuTime(thread.getThreadId()))));
      if (thread.getLockName() != null) {
        dump.append(" on ").append(thread.getLockName());
      }
      if (thread.getLockOwnerName() != null) {
        dump.append(
            " held by \"%s\" #%s".formatted(thread.getLockOwnerName(), thread.getLockOwnerId()));
      }
      appendStack(thread, dump);
    }
    return dump.toString();
  }

  private static void appendStack(ThreadInfo thread, StringBuilder dump) {
    StackTraceElement[] frames = thread.getStackTrace();
    for (int depth = 0; depth < frames.length; depth++) {
      dump.append("\n\tat ").append(frames[depth]);
      for (MonitorInfo monitor : thread.getLockedMonitors()) {
        if (monitor.getLockedStackDepth() == depth) {
          dump.append("\n\t- locked ").append(monitor);
        }
      }
    }
    dump.append("\n\n");
  }
}

package dev.lockstep.lab.host;

import com.sun.management.UnixOperatingSystemMXBean;
import dev.lockstep.lab.support.Io;
import dev.lockstep.lab.support.LabException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;

/** The operating system's limits, which the nodes inherit from the lab. */
public final class ProcessLimits {
  private static final Path MAX_MAP_COUNT = Path.of("/proc/sys/vm/max_map_count");

  private ProcessLimits() {}

  /** Throws, and says what to raise, unless a process may have so many of each. */
  public static void require(long openFiles, long mappings) {
    if (ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean unix) {
      require("ulimit -n", unix.getMaxFileDescriptorCount(), openFiles);
    }
    if (Files.exists(MAX_MAP_COUNT)) {
      String limit =
          Io.call("read " + MAX_MAP_COUNT, () -> Files.readAllLines(MAX_MAP_COUNT)).get(0);
      require("vm.max_map_count", Long.parseLong(limit), mappings);
    }
  }

  private static void require(String name, long limit, long needed) {
    if (limit < needed) {
      throw new LabException("%s is %s. Raise it to at least %s.".formatted(name, limit, needed));
    }
  }
}

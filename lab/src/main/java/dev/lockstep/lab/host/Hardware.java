package dev.lockstep.lab.host;

import com.sun.management.OperatingSystemMXBean;
import dev.lockstep.lab.support.Io;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;

/** Describes the machine, for a report. */
public final class Hardware {
  private Hardware() {}

  public static Map<String, String> describe(Path data) {
    var system = (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    var facts = new LinkedHashMap<String, String>();
    facts.put("Processor", system.getAvailableProcessors() + " cores, " + processorModel());
    facts.put("Memory", Math.round(system.getTotalMemorySize() / (double) (1 << 30)) + " GiB");
    facts.put("System", system.getName() + " " + system.getVersion());
    facts.put("Java", System.getProperty("java.vm.name") + " " + Runtime.version());
    facts.put("File system", Io.call("look at " + data, () -> Files.getFileStore(data).type()));
    return facts;
  }

  private static String processorModel() {
    String architecture = System.getProperty("os.arch");
    try {
      return Files.readAllLines(Path.of("/proc/cpuinfo")).stream()
          .filter(line -> line.startsWith("model name"))
          .map(line -> line.substring(line.indexOf(':') + 1).strip())
          .findFirst()
          .orElse(architecture);
    } catch (IOException notLinux) {
      return architecture;
    }
  }
}

package dev.lockstep.client.consumer;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;

/** The default name of a group's member, by which an operator can find its process. */
final class ProcessName {
  private static final int MAX_HOST_LENGTH = 255;
  static final String NAME = find();

  private ProcessName() {}

  private static String find() {
    String host = CharMatcher.inRange('!', '~').retainFrom(host());
    return ProcessHandle.current().pid() + "@" + Ascii.truncate(host, MAX_HOST_LENGTH, "");
  }

  /** Java's own way also resolves the name, which can take seconds or fail. */
  private static String host() {
    Path ofLinux = Path.of("/proc/sys/kernel/hostname");
    try {
      return Files.isReadable(ofLinux)
          ? Files.readString(ofLinux)
          : InetAddress.getLocalHost().getHostName();
    } catch (IOException unresolved) {
      return "localhost";
    }
  }
}

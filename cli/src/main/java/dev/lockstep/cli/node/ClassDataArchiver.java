package dev.lockstep.cli.node;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.IOException;
import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Looks after the class-data archive that the launcher has named. If there is none, the launcher
 * has this JVM list the classes that it loads, and they are archived for the next start.
 */
record ClassDataArchiver(Path archive) {
  /** By then the start is over and clients have come, and a short-lived node is spared the work. */
  private static final Duration DELAY = Duration.ofSeconds(20);

  private static final String CLASS_SUFFIX = ".class";

  static void startIfAsked() {
    String archive = System.getProperty("lockstep.archive.file");
    String classList = System.getProperty("lockstep.archive.classes");
    if (archive != null) {
      var thread =
          new Thread(() -> new ClassDataArchiver(Path.of(archive)).run(classList), "class-data");
      thread.setDaemon(true);
      thread.start();
    }
  }

  private void run(@Nullable String classList) {
    try {
      if (classList != null) {
        makeFrom(Path.of(classList));
      } else if (System.getProperty("java.vm.info", "").contains("sharing")) {
        // The cache keeps those that were used last.
        Files.setLastModifiedTime(archive, FileTime.from(Instant.now()));
      } else {
        // The JVM has refused it as stale or damaged, so the next start makes another.
        Files.deleteIfExists(archive);
      }
    } catch (IOException | InterruptedException | RuntimeException e) {
      LoggerFactory.getLogger(ClassDataArchiver.class)
          .debug("The next start will have no class-data archive", e);
    }
  }

  private void makeFrom(Path classList) throws IOException, InterruptedException {
    String loaded;
    try (InputStream growing = Files.newInputStream(classList)) {
      // The JVM goes on writing to it, and a node that is killed leaves nothing behind.
      Files.deleteIfExists(classList);
      Thread.sleep(DELAY.toMillis());
      loaded = new String(growing.readAllBytes(), UTF_8);
    }
    String wholeLines = loaded.substring(0, loaded.lastIndexOf('\n') + 1);
    var classes = new ArrayList<>(wholeLines.lines().toList());
    String jar = System.getProperty("java.class.path");
    classes.addAll(classesOfTheServer(Path.of(jar).resolveSibling(".")));
    new ClassDataCache(archive.resolveSibling("."))
        .make(archive, classes, List.of(pointerOption(), "-cp", jar));
  }

  /** This node may have had no topic and no client so far. */
  private static List<String> classesOfTheServer(Path lib) throws IOException {
    var classes = new ArrayList<String>();
    try (DirectoryStream<Path> jars =
        Files.newDirectoryStream(lib, "lockstep-{proto,statemachine,server}*.jar")) {
      for (Path jar : jars) {
        try (var zip = new ZipFile(jar.toFile())) {
          zip.stream()
              .map(ZipEntry::getName)
              .filter(name -> name.endsWith(CLASS_SUFFIX))
              .forEach(name -> classes.add(name.substring(0, name.lastIndexOf('.'))));
        }
      }
    }
    return classes;
  }

  /** A heap of 32 GiB or more has wide pointers, and an archive fits only one width. */
  private static String pointerOption() {
    var jvm = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
    boolean compressed = Boolean.parseBoolean(jvm.getVMOption("UseCompressedOops").getValue());
    return compressed ? "-XX:+UseCompressedOops" : "-XX:-UseCompressedOops";
  }
}

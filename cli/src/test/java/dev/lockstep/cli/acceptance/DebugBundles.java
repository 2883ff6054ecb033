package dev.lockstep.cli.acceptance;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

final class DebugBundles {
  private DebugBundles() {}

  /** Each file's text, by its path within the bundle's directory. */
  static Map<String, String> read(Path bundle) throws IOException {
    var files = new TreeMap<String, String>();
    try (var zip = new ZipFile(bundle.toFile())) {
      for (ZipEntry entry : Collections.list(zip.entries())) {
        files.put(
            entry.getName().replaceFirst("^lockstep-debug/", ""),
            new String(zip.getInputStream(entry).readAllBytes(), UTF_8));
      }
    }
    return files;
  }
}

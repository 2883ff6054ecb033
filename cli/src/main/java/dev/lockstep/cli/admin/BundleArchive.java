package dev.lockstep.cli.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Objects;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/**
 * A zip file that only its owner can read, and that takes its name once it is whole. Thread-safe.
 */
final class BundleArchive implements Closeable {
  private final Path target;
  private final Path partial;
  private final ZipOutputStream zip;

  BundleArchive(Path target) throws IOException {
    if (Files.exists(target, LinkOption.NOFOLLOW_LINKS)) {
      throw new FileAlreadyExistsException(target.toString());
    }
    Path directory = Objects.requireNonNull(target.toAbsolutePath().getParent());
    if (Files.notExists(directory)) {
      throw new IOException("its directory does not exist");
    }
    this.target = target;
    partial = Files.createTempFile(directory, "lockstep-debug-", ".partial");
    // For Ctrl-C.
    partial.toFile().deleteOnExit();
    zip = new ZipOutputStream(new BufferedOutputStream(Files.newOutputStream(partial)));
  }

  /** Makes a name that a node gave safe as one part of a path. */
  static String safe(String name) {
    return name.replaceAll("[^\\w.-]|^\\.", "_");
  }

  synchronized void add(String path, String text) {
    try {
      zip.putNextEntry(new ZipEntry("lockstep-debug/" + path));
      zip.write((text.isEmpty() || text.endsWith("\n") ? text : text + "\n").getBytes(UTF_8));
      zip.closeEntry();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  synchronized void publish() throws IOException {
    zip.close();
    Files.move(partial, target);
  }

  @Override
  public synchronized void close() throws IOException {
    try (zip) {
      Files.deleteIfExists(partial);
    }
  }
}

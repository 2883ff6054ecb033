package dev.lockstep.server.security.audit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.lockstep.server.storage.disk.Disk;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One log's files, named like {@code changes-00000007-2027-01-31.jsonl}. A new one begins each day,
 * and when the last is full. The oldest are deleted by size alone, so no wrong clock removes any.
 * One thread appends.
 */
final class AuditFiles {
  private static final int FILES_WHEN_FULL = 16;

  private final Path directory;
  private final String name;
  private final long maxBytes;
  private final Pattern fileName;

  /** Empty until the first line is written, and after a failure. */
  private Optional<File> current = Optional.empty();

  /** One file of a log. */
  record File(Path path, int number, LocalDate day) {
    long bytes() {
      return path.toFile().length();
    }
  }

  AuditFiles(Path directory, String name, long maxBytes) {
    this.directory = directory;
    this.name = name;
    this.maxBytes = maxBytes;
    fileName = Pattern.compile(name + "-(\\d{8})-(\\d{4}-\\d\\d-\\d\\d)\\.jsonl");
  }

  /** The oldest first. */
  List<File> list() throws IOException {
    if (!Files.isDirectory(directory)) {
      return List.of();
    }
    try (Stream<Path> paths = Files.list(directory)) {
      return paths
          .sorted()
          .flatMap(
              path ->
                  Stream.of(fileName.matcher(path.getFileName().toString()))
                      .filter(Matcher::matches)
                      .map(
                          parts ->
                              new File(
                                  path,
                                  Integer.parseInt(parts.group(1)),
                                  LocalDate.parse(parts.group(2)))))
          .toList();
    }
  }

  long bytesOf(LocalDate day) throws IOException {
    return list().stream().filter(file -> file.day().equals(day)).mapToLong(File::bytes).sum();
  }

  /** Returns once the lines are durable. */
  void append(List<String> lines, LocalDate today) throws IOException {
    Optional<File> open = current.filter(file -> hasRoom(file, today));
    current = Optional.empty();
    File file = open.isPresent() ? open.get() : lastOrNew(today);
    try (FileChannel channel = FileChannel.open(file.path(), CREATE, READ, WRITE)) {
      long end = channel.size();
      String text = (isTorn(channel) ? "\n" : "") + String.join("\n", lines) + "\n";
      Disk.REAL.write(file.path(), channel, UTF_8.encode(text), end);
      Disk.REAL.sync(file.path(), channel);
      if (end == 0) {
        Disk.REAL.syncDirectory(directory);
      }
    }
    current = Optional.of(file);
  }

  /** A crash or a full disk can leave half a line, which must not spoil the next. */
  private static boolean isTorn(FileChannel channel) throws IOException {
    var last = ByteBuffer.allocate(1);
    return channel.size() > 0 && channel.read(last, channel.size() - 1) == 1 && last.get(0) != '\n';
  }

  private boolean hasRoom(File file, LocalDate today) {
    return file.day().equals(today) && file.bytes() < maxBytes / FILES_WHEN_FULL;
  }

  private File lastOrNew(LocalDate today) throws IOException {
    List<File> files = list();
    int last = 0;
    if (!files.isEmpty()) {
      File newest = files.get(files.size() - 1);
      if (hasRoom(newest, today)) {
        return newest;
      }
      last = newest.number();
    }
    makeRoomForOneMore(files);
    String next = String.format(Locale.ROOT, "%s-%08d-%s.jsonl", name, last + 1, today);
    return new File(directory.resolve(next), last + 1, today);
  }

  private void makeRoomForOneMore(List<File> files) throws IOException {
    long bytes = files.stream().mapToLong(File::bytes).sum();
    for (File oldest : files) {
      if (bytes <= maxBytes - maxBytes / FILES_WHEN_FULL) {
        return;
      }
      bytes -= oldest.bytes();
      Files.deleteIfExists(oldest.path());
    }
  }
}

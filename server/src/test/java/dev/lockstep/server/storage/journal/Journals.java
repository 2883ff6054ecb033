package dev.lockstep.server.storage.journal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.io.MoreFiles;
import com.google.protobuf.ByteString;
import dev.lockstep.internal.peer.Entry;
import dev.lockstep.server.storage.disk.DamageException;
import dev.lockstep.server.storage.disk.Disk;
import dev.lockstep.server.storage.disk.UnsyncedDisk;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.LongStream;

/** Small journals, and things to put in them or do to them. */
public final class Journals {
  public static final int SEGMENT_BYTES = 64 << 10;

  private Journals() {}

  public static Journal open(Path directory) throws IOException {
    return open(directory, new UnsyncedDisk());
  }

  /** Buffered. A failure shows in the futures of the writes. */
  public static Journal open(Path directory, Disk disk) throws IOException {
    return Journal.open(directory, options(disk, /* directIo= */ false), failure -> {});
  }

  static JournalOptions options(Disk disk, boolean directIo) {
    return new JournalOptions(
        disk, SEGMENT_BYTES, JournalOptions.MIN_CACHE_BYTES, ReadCache.SLAB_BYTES, directIo);
  }

  /** Repeat a run with {@code -Dseed=N}. */
  public static Random seededRandom() {
    long seed = Long.getLong("seed", System.nanoTime());
    System.out.println("-Dseed=" + seed);
    return new Random(seed);
  }

  public static ByteString randomBytes(Random random, int length) {
    var bytes = new byte[length];
    random.nextBytes(bytes);
    return ByteString.copyFrom(bytes);
  }

  public static Entry entry(long term, ByteString data) {
    return Entry.newBuilder().setTerm(term).setData(data).build();
  }

  static Entry entry(String text) {
    return entry(1, ByteString.copyFromUtf8(text));
  }

  static Entry configuration(long term, String text) {
    return entry(term, ByteString.copyFromUtf8(text)).toBuilder().setConfiguration(true).build();
  }

  static List<Entry> entriesOf(GroupLog log) {
    return LongStream.rangeClosed(log.base().index() + 1, log.lastIndex())
        .mapToObj(index -> log.read(index).orElseThrow())
        .toList();
  }

  public static Path segment(Path directory, int number) {
    return directory.resolve("%010d.segment".formatted(number));
  }

  /** Inverts the byte at a journal address. */
  public static void flip(Path directory, long address) throws IOException {
    flip(segment(directory, Location.segmentOf(address)), Location.offsetOf(address), 0xff);
  }

  static void flip(Path path, long position, int mask) throws IOException {
    try (var file = new RandomAccessFile(path.toFile(), "rw")) {
      file.seek(position);
      int value = file.read();
      file.seek(position);
      file.write(value ^ mask);
    }
  }

  static void assertRefusedUntouched(Path directory) throws IOException {
    Map<Path, ByteString> before = contents(directory);
    assertThatThrownBy(() -> open(directory).close()).isInstanceOf(DamageException.class);
    assertThat(contents(directory)).isEqualTo(before);
  }

  private static Map<Path, ByteString> contents(Path directory) throws IOException {
    var contents = new HashMap<Path, ByteString>();
    for (Path file : MoreFiles.listFiles(directory)) {
      contents.put(file, ByteString.copyFrom(Files.readAllBytes(file)));
    }
    return contents;
  }
}

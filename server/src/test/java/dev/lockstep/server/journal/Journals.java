package dev.lockstep.server.journal;

import com.google.protobuf.ByteString;
import dev.lockstep.internal.peer.Entry;
import dev.lockstep.server.disk.Disk;
import dev.lockstep.server.disk.UnsyncedDisk;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;

/** Small journals, and things to put in them. */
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
    return new JournalOptions(disk, SEGMENT_BYTES, JournalOptions.MIN_CACHE_BYTES, directIo);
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

  static List<Entry> entriesOf(GroupLog log) {
    return LongStream.rangeClosed(log.base().index() + 1, log.lastIndex())
        .mapToObj(index -> log.read(index).orElseThrow())
        .toList();
  }

  public static Path segment(Path directory, int number) {
    return directory.resolve("%010d.segment".formatted(number));
  }
}

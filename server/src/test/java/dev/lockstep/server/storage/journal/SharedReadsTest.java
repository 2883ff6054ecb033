package dev.lockstep.server.storage.journal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Iterables;
import com.google.protobuf.ByteString;
import dev.lockstep.server.storage.disk.DamageException;
import dev.lockstep.server.storage.disk.Disk;
import dev.lockstep.statemachine.replica.BatchLease;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.replica.Payload;
import dev.lockstep.statemachine.store.StorageException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SharedReadsTest {
  @TempDir Path directory;

  @Test
  void aReaderFollowsEntriesThroughFinishedSegmentsAndTheHead() throws IOException {
    List<Payload> written = fillSegments();
    try (Journal journal = open();
        EntryStore.Reader reader = journal.entries().openReader(BatchLease.COPYING)) {
      assertThat(written)
          .allSatisfy(entry -> assertThat(read(reader, entry)).isEqualTo(entry.bytes()));
    }
  }

  @Test
  void aSegmentThatIsCutShortOrMissingIsDamage() throws IOException {
    Payload first = fillSegments().get(0);
    Path segment = Journals.segment(directory, Location.segmentOf(first.address()));
    try (Journal journal = open()) {
      Files.write(segment, new byte[100]);
      assertThatThrownBy(() -> readAlone(journal, first)).isInstanceOf(DamageException.class);
      Files.delete(segment);
      assertThatThrownBy(() -> readAlone(journal, first)).isInstanceOf(DamageException.class);
    }
  }

  @Test
  void anInterruptFailsOnlyItsOwnReader() throws IOException {
    List<Payload> written = fillSegments();
    Payload first = written.get(0);
    Payload second = written.get(1);
    try (Journal journal = open();
        EntryStore.Reader other = journal.entries().openReader(BatchLease.COPYING)) {
      assertThat(read(other, first)).isEqualTo(first.bytes());
      Thread.currentThread().interrupt();
      try {
        assertThatThrownBy(() -> readAlone(journal, second)).isInstanceOf(StorageException.class);
      } finally {
        assertThat(Thread.interrupted()).isTrue();
      }
      assertThat(read(other, second)).isEqualTo(second.bytes());
    }
  }

  @Test
  void whatOneReaderHasTakenFromTheHeadTheNextNeedsNoDiskFor() throws IOException {
    Payload last = Iterables.getLast(fillSegments());

    try (Journal journal = open()) {
      assertThat(Location.segmentOf(last.address())).isEqualTo(journal.head());
      assertThat(readAlone(journal, last)).isEqualTo(last.bytes());
      Files.delete(Journals.segment(directory, journal.head()));

      assertThat(readAlone(journal, last)).isEqualTo(last.bytes());
    }
  }

  @Test
  void whatIsReadAheadIsThereBeforeItIsAskedFor() throws IOException {
    Payload first = fillSegments().get(0);
    var cache = new ReadCache(ReadCache.SLAB_BYTES * 4L);
    var source =
        new PageCacheReader(
            new Segments(directory, Disk.REAL), new TailCache(0), new SegmentReader(false));

    try (var reader = new CachingReader(cache, source, BatchLease.COPYING, Runnable::run)) {
      reader.readAhead(first.address(), first.bytes().size());
    }
    Files.delete(Journals.segment(directory, Location.segmentOf(first.address())));

    try (var reader = new CachingReader(cache, source, BatchLease.COPYING, Runnable::run)) {
      assertThat(read(reader, first)).isEqualTo(first.bytes());
    }
  }

  @Test
  void aCopyFromTheTailIsDiscardedIfTheWriterOvertakesIt() {
    int block = SyncBatch.BLOCK_BYTES;
    var cache = new TailCache(block);
    cache.reserve(0, block).put((byte) 1);
    assertThat(cache.read(0, 1, ByteBuffer::allocate)).isEqualTo(ByteBuffer.wrap(new byte[] {1}));

    ByteBuffer overtaken =
        cache.read(
            0,
            1,
            bytes -> {
              cache.reserve(block, block).put((byte) 2);
              return ByteBuffer.allocate(bytes);
            });

    assertThat(overtaken).isNull();
  }

  /** The journal is closed afterwards, so nothing is left in its tail cache. */
  private List<Payload> fillSegments() throws IOException {
    Random random = Journals.seededRandom();
    var written = new ArrayList<Payload>();
    try (Journal journal = open()) {
      GroupLog log = journal.log(1);
      for (int index = 1; index <= 5; index++) {
        log.append(Journals.entry(1, Journals.randomBytes(random, Journals.SEGMENT_BYTES / 3)))
            .join();
        written.add(log.take(index));
      }
      assertThat(journal.head()).isGreaterThan(2);
    }
    return written;
  }

  private Journal open() throws IOException {
    return Journal.open(
        directory, Journals.options(Disk.REAL, /* directIo= */ true), failure -> {});
  }

  private static ByteString readAlone(Journal journal, Payload entry) {
    try (EntryStore.Reader reader = journal.entries().openReader(BatchLease.COPYING)) {
      return read(reader, entry);
    }
  }

  private static ByteString read(EntryStore.Reader reader, Payload entry) {
    return reader.read(entry.address(), entry.bytes().size());
  }
}

package dev.lockstep.server.storage.journal;

import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import com.google.protobuf.ByteString;
import dev.lockstep.server.storage.disk.DamageException;
import dev.lockstep.server.storage.disk.UnsyncedDisk;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * An input is any number of sync batches, and then a rest that follows them as it is. A sync batch
 * is four numbers of two bytes, a directory and data. The numbers are the lengths of those two, and
 * the start and length of a run of bytes that is inverted once the sync batch has valid checksums.
 */
class RecoveryFuzzTest {
  private static final int MAX_BATCHES = 4;
  private static final int NUMBERS_BYTES = 4 * Character.BYTES;
  private static final ByteBuffer BUFFER = ByteBuffer.allocateDirect(SyncBatch.MAX_BYTES);
  private static final TailCache EMPTY_CACHE = new TailCache(0);

  @TempDir static Path directory;
  private static Segments segments;

  @BeforeAll
  static void createJournal() throws IOException {
    segments = new Segments(directory, new UnsyncedDisk());
  }

  static Stream<byte[]> seeds() {
    var first = new JournalFrame.Put(1, 1, Journals.entry("first"));
    var second = new JournalFrame.Put(1, 2, Journals.entry("second"));
    var state = new JournalFrame.State(1, new Vote(2, "n1"), new LogPosition(1, 1));
    var members = new JournalFrame.Put(1, 3, Journals.configuration(2, "n1"));
    List<List<JournalFrame>> sealed =
        List.of(List.of(first, second, members), List.of(state), List.of());
    int dataStart = SyncBatch.HEADER_BYTES + 2 * first.directoryBytes() + members.directoryBytes();
    return Stream.of(
        input(sealed, 0, 0),
        input(sealed, 0, 100),
        input(sealed, dataStart + 6, 1),
        input(sealed, 2000, SyncBatch.BLOCK_BYTES),
        input(sealed, 0, SyncBatch.BLOCK_BYTES),
        input(List.of(List.of(first, second, new JournalFrame.Truncate(1, 2))), 0, 0),
        input(List.of(List.of(first, second)), 0, 1),
        input(List.of(List.of(first), List.of(new JournalFrame.Unreadable(1, 1, 1))), 0, 0),
        input(List.of(List.of(second), List.of(first, new JournalFrame.Drop(2))), 0, 0),
        input(List.of(List.of(second)), 0, 0),
        new byte[] {0, 3, 0, 0, 0, 0, 0, 0, 1, 2, 3},
        new byte[] {-1, -1, 'L', 'S', 'J', '1'});
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void aJournalIsReadableOrReportedAsDamaged(byte[] input) throws IOException {
    Files.write(segments.path(1), segmentOf(ByteBuffer.wrap(input)));
    var recovery = new JournalRecovery(segments, BUFFER);
    var data =
        new JournalEntryStore(segments, new SegmentReader(false), EMPTY_CACHE, new ReadCache(0), 0);
    var logs = new HashMap<Long, GroupLog>();
    try {
      assertThat(recovery.replay().bytes() % SyncBatch.BLOCK_BYTES).isZero();
      recovery
          .groups()
          .forEach((id, group) -> logs.put(id, new GroupLog(id, group, new WriteQueue(), data)));
    } catch (DamageException reported) {
      return;
    }
    logs.forEach(
        (group, log) -> {
          for (int i = 1; i <= log.entryCount(); i++) {
            long index = log.base().index() + i;
            try {
              assertThat(log.read(index)).isPresent();
            } catch (DamageException e) {
              assertThat(recovery.damage().groups()).contains(group);
              assertThat(log.isConfiguration(index)).isFalse();
            }
          }
        });
  }

  /** Only on request, since Jazzer instruments the whole JVM. */
  @EnabledIfEnvironmentVariable(named = "JAZZER_FUZZ", matches = "1")
  @MethodSource("seeds")
  @FuzzTest(maxDuration = "45s")
  void fuzz(byte[] input) throws IOException {
    aJournalIsReadableOrReportedAsDamaged(input);
  }

  private static byte[] segmentOf(ByteBuffer input) {
    var segment = new ByteArrayOutputStream();
    for (int sequence = 1; sequence <= MAX_BATCHES && startsWithSyncBatch(input); sequence++) {
      segment.writeBytes(syncBatchOf(input, Location.address(1, segment.size()), sequence));
    }
    segment.writeBytes(ByteString.copyFrom(input).toByteArray());
    return segment.toByteArray();
  }

  private static byte[] syncBatchOf(ByteBuffer input, long address, long sequence) {
    int directoryBytes = input.getChar();
    int dataBytes = input.getChar();
    int damageStart = input.getChar();
    int damageEnd = damageStart + input.getChar();
    int checksum = Location.checksumOf(input.slice(input.position(), directoryBytes));
    var header = new SyncBatch(address, sequence, directoryBytes, dataBytes, checksum);
    var batch = new byte[header.bytes()];
    input.get(batch, SyncBatch.HEADER_BYTES, directoryBytes + dataBytes);
    header.finish(ByteBuffer.wrap(batch), segments.manifest().salt());
    for (int i = damageStart; i < Math.min(damageEnd, batch.length); i++) {
      batch[i] = (byte) ~batch[i];
    }
    return batch;
  }

  private static boolean startsWithSyncBatch(ByteBuffer input) {
    int start = input.position();
    return input.remaining() >= NUMBERS_BYTES
        && input.getChar(start) + input.getChar(start + Character.BYTES)
            <= input.remaining() - NUMBERS_BYTES;
  }

  /** The damage is to the first sync batch. */
  private static byte[] input(List<List<JournalFrame>> batches, int damageStart, int damageBytes) {
    ByteBuffer input = ByteBuffer.allocate(1024);
    for (List<JournalFrame> frames : batches) {
      ByteBuffer listed = ByteBuffer.allocate(512);
      ByteBuffer data = ByteBuffer.allocate(512);
      frames.forEach(frame -> frame.write(listed, data, 0));
      int damaged = input.position() == 0 ? damageBytes : 0;
      input.putChar((char) listed.position()).putChar((char) data.position());
      input.putChar((char) damageStart).putChar((char) damaged);
      input.put(listed.flip()).put(data.flip());
    }
    return Arrays.copyOf(input.array(), input.position());
  }
}

package dev.lockstep.server.journal;

import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import com.google.protobuf.ByteString;
import dev.lockstep.server.disk.DamageException;
import dev.lockstep.server.disk.UnsyncedDisk;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * An input is any number of bodies, each after a length of two bytes, and then a rest. The bodies
 * become rounds with valid checksums, and the rest follows them as it is.
 */
class RecoveryFuzzTest {
  private static final int MAX_ROUNDS = 4;
  private static final ByteBuffer BUFFER = ByteBuffer.allocateDirect(Round.MAX_BYTES);
  private static final TailCache EMPTY_CACHE = new TailCache(0);

  @TempDir static Path directory;
  private static Segments segments;

  @BeforeAll
  static void createJournal() throws IOException {
    segments = new Segments(directory, new UnsyncedDisk());
  }

  static Stream<byte[]> seeds() {
    var first = new Frame.Put(1, 1, Journals.entry("first"));
    var second = new Frame.Put(1, 2, Journals.entry("second"));
    var state = new Frame.State(1, new Vote(2, "n1"), new LogPosition(1, 1));
    return Stream.of(
        input(List.of(List.of(first, second), List.of(state), List.of())),
        input(List.of(List.of(first, second, new Frame.Truncate(1, 2)))),
        input(List.of(List.of(second), List.of(first, new Frame.Drop(2)))),
        input(List.of(List.of(second))),
        new byte[] {0, 3, 1, 2, 3},
        new byte[] {-1, -1, 'L', 'S', 'J', '1'});
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void aJournalIsReadableOrReportedAsDamaged(byte[] input) throws IOException {
    Files.write(segments.path(1), segmentOf(ByteBuffer.wrap(input)));
    var recovery = new Recovery(segments, BUFFER);
    var data = new EntryData(segments, new SegmentReader(false), EMPTY_CACHE, 0);
    var logs = new ArrayList<GroupLog>();
    try {
      assertThat(recovery.replay().bytes() % Round.BLOCK_BYTES).isZero();
      recovery
          .groups()
          .forEach((id, group) -> logs.add(new GroupLog(id, group, new WriteQueue(), data)));
    } catch (DamageException reported) {
      return;
    }
    for (GroupLog log : logs) {
      for (int i = 1; i <= log.entryCount(); i++) {
        assertThat(log.read(log.base().index() + i)).isPresent();
      }
    }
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
    for (int sequence = 1; sequence <= MAX_ROUNDS && startsWithBody(input); sequence++) {
      var body = new byte[input.getChar()];
      input.get(body);
      ByteBuffer round = ByteBuffer.allocate(Round.paddedBytes(body.length));
      round.position(Round.HEADER_BYTES).put(body);
      Round.finish(
          round, sequence, segments.manifest().salt(), Location.address(1, segment.size()));
      segment.writeBytes(round.array());
    }
    segment.writeBytes(ByteString.copyFrom(input).toByteArray());
    return segment.toByteArray();
  }

  private static boolean startsWithBody(ByteBuffer input) {
    return input.remaining() >= Character.BYTES
        && input.getChar(input.position()) <= input.remaining() - Character.BYTES;
  }

  private static byte[] input(List<List<Frame>> rounds) {
    ByteBuffer input = ByteBuffer.allocate(1024);
    for (List<Frame> frames : rounds) {
      input.putChar((char) frames.stream().mapToInt(Frame::bytes).sum());
      frames.forEach(frame -> frame.write(input));
    }
    return Arrays.copyOf(input.array(), input.position());
  }
}

package dev.lockstep.server.storage.journal;

import static dev.lockstep.server.storage.journal.Journals.entry;
import static dev.lockstep.server.storage.journal.SyncBatch.BLOCK_BYTES;
import static dev.lockstep.server.storage.journal.SyncBatch.HEADER_BYTES;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.internal.peer.Entry;
import dev.lockstep.server.storage.disk.CrashDisk;
import dev.lockstep.server.storage.disk.DamageException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Damages, or tears, one sync batch of three blocks that holds every kind of frame. */
class SyncBatchDamageTest {
  private static final int START = BLOCK_BYTES;
  private static final int END = 4 * BLOCK_BYTES;
  private static final Vote VOTE = new Vote(3, "n2");

  enum SyncProof {
    LATER_SYNC_BATCH,
    LATER_SEGMENT,
    MANIFEST
  }

  private final Random random = Journals.seededRandom();
  private final ByteBuffer buffer = ByteBuffer.allocate(SyncBatch.MAX_BYTES);
  private final JournalFrame.Put purged = command(1, 1, 1, 300);
  private final JournalFrame.Put truncated = command(2, 1, 1, 200);
  private final List<JournalFrame.Put> live =
      List.of(
          command(1, 2, 2, 5000),
          new JournalFrame.Put(1, 3, Journals.configuration(3, "n1 n2 n3")),
          command(1, 4, 3, 0),
          command(3, 1, 2, 3000));
  private final List<JournalFrame> frames =
      List.of(
          purged,
          truncated,
          live.get(0),
          new JournalFrame.Truncate(2, 1),
          live.get(1),
          new JournalFrame.Drop(4),
          live.get(2),
          live.get(3),
          new JournalFrame.State(1, VOTE, new LogPosition(1, 1)));
  private final int directoryBytes = frames.stream().mapToInt(JournalFrame::directoryBytes).sum();

  @TempDir Path directory;
  private ScriptedSegment segment;
  private List<Location> locations;
  private JournalEntryStore data;

  @BeforeEach
  void write() throws IOException {
    segment = new ScriptedSegment(directory);
    segment.add(List.of(new JournalFrame.Put(4, 1, entry("dropped later"))));
    locations = segment.add(frames);
    assertThat(segment.size()).isEqualTo(END);
    data =
        new JournalEntryStore(
            segment.segments(), new SegmentReader(false), new TailCache(0), new ReadCache(0), 0);
  }

  @ParameterizedTest
  @EnumSource
  void aFlippedByteCostsAtMostTheDataThatItLiesIn(SyncProof proof) throws IOException {
    proveSynced(proof);
    for (int position = START; position < END; position += proof == SyncProof.MANIFEST ? 1 : 7) {
      assertLosesOnlyWhatWasHit(flipped(position));
    }
  }

  @ParameterizedTest
  @EnumSource
  void aRunOfDamageStopsTheStartOnlyIfItTakesBothCopies(SyncProof proof) throws IOException {
    proveSynced(proof);
    int refused = 0;
    for (int run = 0; run < 400; run++) {
      int from = START + distanceFromEdge();
      int to = Math.max(from + 1, END - distanceFromEdge());
      byte[] image = segment.bytes();
      for (int position = from; position < to; position++) {
        image[position] ^= (byte) random.nextInt(1, 256);
      }
      int copyBytes = HEADER_BYTES + directoryBytes;
      if (from < START + copyBytes && to > END - copyBytes) {
        assertRefused(image);
        refused++;
      } else {
        assertLosesOnlyWhatWasHit(image);
      }
    }
    assertThat(refused).isBetween(1, 399);
  }

  @Test
  void oneCopysHeaderServesTheOthersDirectory() throws IOException {
    proveSynced(SyncProof.MANIFEST);
    assertLosesOnlyWhatWasHit(flipped(START, END - HEADER_BYTES - 1));
    assertLosesOnlyWhatWasHit(flipped(START + HEADER_BYTES, END - 1));
  }

  @ParameterizedTest
  @EnumSource
  void withoutAHeaderOrWithoutADirectoryTheStartIsRefused(SyncProof proof) throws IOException {
    proveSynced(proof);
    segment.store(flipped(START, END - 1));
    Journals.assertRefusedUntouched(directory);
    segment.store(flipped(START + HEADER_BYTES, END - HEADER_BYTES - 1));
    Journals.assertRefusedUntouched(directory);
  }

  @Test
  void aPageOfAnotherSyncBatchThatOnceLayHereIsNotBelieved() throws IOException {
    var earlier = new ScriptedSegment(directory);
    earlier.add(List.of());
    earlier.add(List.of(command(9, 1, 1, 9000)));
    proveSynced(SyncProof.MANIFEST);
    byte[] image = segment.bytes();
    System.arraycopy(earlier.bytes(), START, image, START, BLOCK_BYTES);

    assertRefused(image);
  }

  @Test
  void eitherHeaderOfALaterSyncBatchProvesItSynced() throws IOException {
    segment.add(List.of(command(5, 1, 1, 5000)));
    int inData = (int) Location.offsetOf(locations.get(0).address());
    for (int header : List.of(END, segment.size() - 1)) {
      assertLosesOnlyWhatWasHit(flipped(inData, header));
      assertRefused(flipped(START, END - 1, header));
    }
  }

  @Test
  void aLastSyncBatchNotProvedSyncedIsDroppedForAnyWrongByte() throws IOException {
    for (int position = START; position < END; position++) {
      assertDropped(flipped(position));
    }
  }

  @Test
  void aLastSyncBatchIsDroppedWhicheverOfItsPagesAreMissing() throws IOException {
    for (int landed = 0; landed < 0b111; landed++) {
      byte[] image = segment.bytes();
      for (int page = 0; page < 3; page++) {
        if ((landed >> page & 1) == 0) {
          int from = START + page * BLOCK_BYTES;
          Arrays.fill(image, from, from + BLOCK_BYTES, (byte) 0);
        }
      }
      assertDropped(image);
      assertDropped(Arrays.copyOf(image, END - BLOCK_BYTES));
    }
  }

  @Test
  void aDamagedSyncBatchOutlivesTheTornOneThatProvedItSynced(@TempDir Path image)
      throws IOException {
    segment.add(List.of(command(5, 1, 1, 5000)));
    segment.store(flipped(START, segment.size() - 1));
    var disk = new CrashDisk(directory);
    var cuts = new ConcurrentLinkedQueue<CrashDisk.Cut>();
    disk.watch(cuts::add);
    Journals.open(directory, disk).close();

    assertThat(cuts).extracting(CrashDisk.Cut::step).contains("sync 0000000001.segment");
    for (CrashDisk.Cut cut : cuts) {
      cut.kill(image);
      assertKeepsTheVoteButNotTheTornSyncBatch(image, cut);
      cut.losePower(image, random);
      assertKeepsTheVoteButNotTheTornSyncBatch(image, cut);
    }
  }

  @Test
  void eachDamagedSyncBatchIsLoggedUpToALimit() throws IOException {
    var damaged = new ArrayList<>(List.of((int) Location.offsetOf(locations.get(0).address())));
    for (int batch = 0; batch < DamageReport.MAX_BATCHES_NAMED + 4; batch++) {
      damaged.add(segment.size());
      segment.add(List.of());
    }
    proveSynced(SyncProof.MANIFEST);
    segment.store(flipped(damaged.stream().mapToInt(position -> position).toArray()));

    PrintStream console = System.out;
    var logged = new ByteArrayOutputStream();
    System.setOut(new PrintStream(logged, true, UTF_8));
    try (Journal journal = Journals.open(directory)) {
      assertThat(journal.damagedGroups()).containsExactly(1L);
    } finally {
      System.setOut(console);
    }

    List<String> lines =
        logged.toString(UTF_8).lines().filter(line -> line.contains("WARN Journal")).toList();
    assertThat(lines).hasSize(DamageReport.MAX_BATCHES_NAMED + 1);
    assertThat(lines.get(0)).contains("byte 4096", "0000000001.segment", "groups [1]");
    assertThat(lines.get(1)).contains("byte 16384", "nothing is lost");
    assertThat(lines.get(DamageReport.MAX_BATCHES_NAMED)).contains("5 more sync batches");
  }

  private void assertLosesOnlyWhatWasHit(byte[] image) throws IOException {
    JournalRecovery recovery = recoveryOf(image);
    assertThat(recovery.replay().nextSequence()).isGreaterThan(2);

    assertThat(recovery.groups()).containsOnlyKeys(1L, 2L, 3L);
    GroupLog first = logOf(recovery, 1);
    assertThat(first.vote()).isEqualTo(VOTE);
    assertThat(first.base()).isEqualTo(new LogPosition(1, 1));
    assertThat(first.lastIndex()).isEqualTo(4);
    assertThat(logOf(recovery, 2).lastIndex()).isZero();

    Set<JournalFrame> hit = framesHitIn(image);
    for (JournalFrame.Put put : live) {
      GroupLog log = logOf(recovery, put.group());
      assertThat(log.termAt(put.index())).isEqualTo(put.entry().getTerm());
      if (hit.contains(put)) {
        assertThatThrownBy(() -> log.read(put.index())).isInstanceOf(DamageException.class);
        assertThatThrownBy(() -> log.take(put.index())).isInstanceOf(DamageException.class);
      } else {
        assertThat(log.read(put.index())).contains(put.entry());
      }
    }
    assertThat(recovery.damage().groups())
        .isEqualTo(Set.copyOf(hit.stream().map(JournalFrame::group).toList()));
    assertThat(recovery.damage().warnings()).hasSize(1);
  }

  private Set<JournalFrame> framesHitIn(byte[] image) {
    var hit = new HashSet<JournalFrame>();
    for (int i = 0; i < frames.size(); i++) {
      Location location = locations.get(i);
      var stored =
          ByteBuffer.wrap(image, (int) Location.offsetOf(location.address()), location.length());
      if (!stored.equals(frames.get(i).data().asReadOnlyByteBuffer())) {
        hit.add(frames.get(i));
      }
    }
    return hit;
  }

  private void assertRefused(byte[] image) throws IOException {
    assertThatThrownBy(recoveryOf(image)::replay).isInstanceOf(DamageException.class);
  }

  private void assertDropped(byte[] image) throws IOException {
    JournalRecovery recovery = recoveryOf(image);
    assertThat(recovery.replay().bytes()).isEqualTo(START);
    assertThat(recovery.groups()).containsOnlyKeys(4L);
    assertThat(recovery.damage().groups()).isEmpty();
    assertThat(recovery.damage().warnings()).isEmpty();
  }

  private static void assertKeepsTheVoteButNotTheTornSyncBatch(Path image, CrashDisk.Cut cut)
      throws IOException {
    try (Journal journal = Journals.open(image)) {
      assertThat(journal.log(1).vote()).as("after a cut at: %s", cut.step()).isEqualTo(VOTE);
      assertThat(journal.log(5).lastIndex()).isZero();
      assertThat(journal.abstentions().of(5).map(Abstentions::floorOf))
          .as("after a cut at: %s", cut.step())
          .contains(new LogPosition(1, 1));
      assertThat(journal.abstentions().of(1)).isEmpty();
    }
  }

  /** Recovery alone, since a whole journal allocates its cache each time. */
  private JournalRecovery recoveryOf(byte[] image) throws IOException {
    segment.store(image);
    return new JournalRecovery(segment.segments(), buffer);
  }

  private GroupLog logOf(JournalRecovery recovery, long group) {
    return new GroupLog(group, recovery.groups().get(group), new WriteQueue(), data);
  }

  private void proveSynced(SyncProof proof) throws IOException {
    switch (proof) {
      case LATER_SYNC_BATCH -> segment.add(List.of());
      case LATER_SEGMENT -> segment.startNextSegment();
      case MANIFEST -> segment.recordLengthInManifest();
    }
  }

  private byte[] flipped(int... positions) {
    byte[] image = segment.bytes();
    for (int position : positions) {
      image[position] ^= (byte) random.nextInt(1, 256);
    }
    return image;
  }

  /** Half the time within a copy of the header or the directory. */
  private int distanceFromEdge() {
    return random.nextInt(random.nextBoolean() ? HEADER_BYTES + directoryBytes : END - START);
  }

  private JournalFrame.Put command(long group, long index, long term, int length) {
    Entry entry = entry(term, Journals.randomBytes(random, length));
    return new JournalFrame.Put(group, index, entry);
  }
}

package dev.lockstep.server.storage.journal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.internal.peer.Entry;
import dev.lockstep.server.storage.disk.CrashDisk;
import dev.lockstep.server.storage.disk.CrashDisk.Cut;
import dev.lockstep.server.storage.disk.DamageException;
import dev.lockstep.server.storage.disk.UnsyncedDisk;
import dev.lockstep.server.storage.journal.GroupHistory.State;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Cuts a random workload at every step that touches the disk. */
class JournalCrashTest {
  private record CrashPoint(Cut cut, List<Integer> acknowledged) {}

  private final Random random = Journals.seededRandom();
  private final List<GroupHistory> groups =
      LongStream.range(0, 4).mapToObj(GroupHistory::new).toList();

  @TempDir Path live;
  @TempDir Path image;
  @TempDir Path secondImage;

  @Test
  void aPowerCutAtAnyStepLosesNothingAcknowledged() throws IOException {
    List<CrashPoint> points = runWorkload(250);
    assertThat(points)
        .extracting(point -> point.cut().step().replaceAll("[0-9]", ""))
        .contains(
            "sync .segment",
            "sync directory",
            "sync manifest.new",
            "rename manifest.new",
            "delete .segment");

    for (CrashPoint point : points) {
      point.cut().loseAllUnsynced(image);
      assertKeepsAcknowledged(recover(image), point);
      point.cut().losePower(image, random);
      assertKeepsAcknowledged(recover(image), point);
    }
  }

  @Test
  void aPowerCutDuringRecoveryLosesNothingAcknowledgedOrRecovered() throws IOException {
    for (CrashPoint point : runWorkload(50)) {
      point.cut().losePower(image, random);
      crashAgain(new CrashDisk(image), point);
    }
  }

  @Test
  void whatAKilledProcessLeftInThePageCacheIsSyncedBeforeItCounts() throws IOException {
    for (CrashPoint point : runWorkload(50)) {
      crashAgain(point.cut().kill(image), point);
    }
  }

  @Test
  void aFlippedByteBesideAPowerCutCostsAtMostOneCommand() throws IOException {
    ByteBuffer buffer = ByteBuffer.allocate(SyncBatch.MAX_BYTES);
    int flips = 0;
    for (CrashPoint point : runWorkload(100)) {
      long tear = random.nextLong();
      point.cut().losePower(image, new Random(tear));
      point.cut().losePower(secondImage, new Random(tear));
      var segments = new Segments(secondImage, new UnsyncedDisk());
      long synced = new JournalRecovery(segments, buffer).replay().syncedBytes();
      if (synced > 0) {
        long address = Location.address(segments.manifest().head(), random.nextLong(synced));
        Journals.flip(secondImage, address);
        flips++;
        List<State> undamaged = recover(image);
        // The second opening finds the journal as the first one left it.
        assertLosesAtMostOneCommand(secondImage, undamaged);
        assertLosesAtMostOneCommand(secondImage, undamaged);
      }
    }
    assertThat(flips).isGreaterThan(10);
  }

  private void assertLosesAtMostOneCommand(Path directory, List<State> undamaged)
      throws IOException {
    int unreadable = 0;
    try (Journal journal = Journals.open(directory)) {
      for (int group = 0; group < groups.size(); group++) {
        GroupLog log = journal.log(group);
        State expected = undamaged.get(group);
        assertThat(log.vote()).isEqualTo(expected.vote());
        assertThat(log.base()).isEqualTo(expected.base());
        assertThat(log.entryCount()).isEqualTo(expected.entries().size());
        long index = log.base().index();
        for (Entry entry : expected.entries()) {
          assertThat(log.termAt(++index)).isEqualTo(entry.getTerm());
          try {
            assertThat(log.read(index)).contains(entry);
          } catch (DamageException e) {
            unreadable++;
            assertThat(entry.getConfiguration()).isFalse();
            assertThat(journal.damagedGroups()).containsExactly((long) group);
          }
        }
      }
    }
    assertThat(unreadable).isLessThanOrEqualTo(1);
  }

  /** Opens the image, and cuts the power while it opens, once it is open, and at its next write. */
  private void crashAgain(CrashDisk disk, CrashPoint point) throws IOException {
    var whileOpening = new ConcurrentLinkedQueue<Cut>();
    var afterwards = new ArrayList<Cut>();
    List<State> recovered;
    disk.watch(whileOpening::add);
    try (Journal journal = Journals.open(image, disk)) {
      disk.watch(cut -> {});
      afterwards.add(disk.cut("open"));
      recovered = statesOf(journal);
      journal.log(99).append(Journals.entry("later")).join();
      afterwards.add(disk.cut("written"));
    }
    assertKeepsAcknowledged(recovered, point);
    for (Cut cut : whileOpening) {
      cut.losePower(secondImage, random);
      assertKeepsAcknowledged(recover(secondImage), point);
    }
    for (Cut cut : afterwards) {
      cut.loseAllUnsynced(secondImage);
      assertThat(recover(secondImage))
          .as("%s, then %s", point.cut().step(), cut.step())
          .isEqualTo(recovered);
    }
    try (Journal journal = Journals.open(secondImage)) {
      assertThat(Journals.entriesOf(journal.log(99))).containsExactly(Journals.entry("later"));
    }
  }

  private List<CrashPoint> runWorkload(int changes) throws IOException {
    var points = new ArrayList<CrashPoint>();
    var disk = new CrashDisk(live);
    disk.watch(
        cut ->
            points.add(
                new CrashPoint(cut, groups.stream().map(GroupHistory::acknowledged).toList())));
    try (Journal journal = Journals.open(live, disk)) {
      for (int change = 1; change <= changes; change++) {
        // Group 0 falls quiet, so that its entries are carried forward again and again.
        GroupHistory group = groups.get(change < 10 ? 0 : random.nextInt(1, groups.size()));
        group.change(journal, random);
        if (random.nextInt(3) == 0) {
          journal.log(group.group()).whenDurable().join();
        }
        if (change % 45 == 0) {
          journal.startReplayAt(journal.head() - random.nextInt(2));
          for (int old : journal.segmentSizes(0).headMap(journal.replayStart()).keySet()) {
            journal.delete(old);
          }
        }
      }
    }
    return points;
  }

  private List<State> recover(Path directory) throws IOException {
    try (Journal journal = Journals.open(directory)) {
      return statesOf(journal);
    }
  }

  private List<State> statesOf(Journal journal) {
    return groups.stream().map(group -> State.of(journal.log(group.group()))).toList();
  }

  private void assertKeepsAcknowledged(List<State> recovered, CrashPoint point) {
    for (int i = 0; i < groups.size(); i++) {
      assertThat(recovered.get(i))
          .as("group %s after a cut at: %s", i, point.cut().step())
          .isIn(groups.get(i).statesFrom(point.acknowledged().get(i)));
    }
  }
}

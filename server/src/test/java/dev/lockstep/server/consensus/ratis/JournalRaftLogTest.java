package dev.lockstep.server.consensus.ratis;

import static dev.lockstep.server.storage.journal.Journals.entry;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.util.concurrent.Uninterruptibles;
import com.google.protobuf.ByteString;
import dev.lockstep.internal.peer.Entry;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.storage.disk.DamageException;
import dev.lockstep.server.storage.journal.GroupLog;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.server.storage.journal.Journals;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.apache.ratis.conf.RaftProperties;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.protocol.RaftGroupMemberId;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.RaftServerConfigKeys;
import org.apache.ratis.server.raftlog.LogEntryHeader;
import org.apache.ratis.server.raftlog.RaftLog;
import org.apache.ratis.server.raftlog.segmented.SegmentedRaftLog;
import org.apache.ratis.server.storage.RaftStorage;
import org.apache.ratis.server.storage.RaftStorageMetadata;
import org.apache.ratis.statemachine.impl.BaseStateMachine;
import org.apache.ratis.util.IOUtils;
import org.apache.ratis.util.SizeInBytes;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The same random operations, on the journal and on Ratis's own log. Only ours gets damaged. */
class JournalRaftLogTest {
  private static final int STEPS = Integer.getInteger("steps", 1200);

  private final Random random = Journals.seededRandom();
  private final RaftProperties properties = new RaftProperties();
  private final List<Pair> pairs = LongStream.range(0, 3).mapToObj(Pair::new).toList();

  @TempDir Path directory;
  @TempDir Path stockDirectory;
  private Journal journal;

  @BeforeEach
  void open() throws IOException {
    RaftServerConfigKeys.Log.setPurgeGap(properties, 1);
    RaftServerConfigKeys.Log.setSegmentSizeMax(properties, SizeInBytes.valueOf("32KB"));
    RaftServerConfigKeys.Log.setPreallocatedSize(properties, SizeInBytes.valueOf("32KB"));
    RaftServerConfigKeys.Log.Appender.setBufferByteLimit(properties, SizeInBytes.valueOf("32KB"));
    RaftServerConfigKeys.Log.setWriteBufferSize(properties, SizeInBytes.valueOf("64KB"));
    for (Pair pair : pairs) {
      pair.openStock();
    }
    openJournal();
  }

  private void openJournal() throws IOException {
    journal = Journals.open(directory);
    for (Pair pair : pairs) {
      pair.openOurs();
      pair.compare();
    }
  }

  @AfterEach
  void close() throws IOException {
    // Each takes about a second to notice, so they do it together.
    pairs.stream()
        .map(pair -> Threads.start("close", () -> IOUtils.cleanup(null, pair.stock)))
        .toList()
        .forEach(Uninterruptibles::joinUninterruptibly);
    journal.close();
  }

  @Test
  void agreesWithRatissOwnLog() throws IOException {
    for (int step = 0; step < STEPS; step++) {
      Pair pair = pairs.get(random.nextInt(pairs.size()));
      switch (random.nextInt(40)) {
        case 0 -> reopenJournal();
        case 1, 2 -> carryForward();
        case 3, 4, 5 -> pair.vote();
        case 6, 7, 8 -> pair.truncate();
        case 9, 10, 11 -> pair.purge();
        case 12 -> pair.damageLastCommand();
        default -> pair.append();
      }
      pair.compare();
      if (step % 400 == 399) {
        close();
        open();
      }
    }
    assertThat(journal.replayStart()).isGreaterThan(1);
    assertThat(pairs).anyMatch(pair -> !pair.damaged.isEmpty());
  }

  @Test
  void aResendOfEntriesThatWereJustPurgedChangesNothing() throws IOException {
    Pair pair = pairs.get(0);
    List<LogEntryProto> entries = List.of(pair.entry(1), pair.entry(2), pair.entry(3));
    join(pair.ours.append(entries));
    pair.ours.updateCommitIndex(2, 1, false);
    journal.log(0).purge(2);

    join(pair.ours.append(entries));

    assertThat(pair.ours.getStartIndex()).isEqualTo(3);
    assertThat(pair.ours.getNextIndex()).isEqualTo(4);
  }

  private void reopenJournal() throws IOException {
    journal.close();
    openJournal();
  }

  private void carryForward() throws IOException {
    journal.startReplayAt(journal.head() - random.nextInt(2));
    for (int old : journal.segmentSizes(0).headMap(journal.replayStart()).keySet()) {
      journal.delete(old);
    }
  }

  private static void join(List<CompletableFuture<Long>> futures) {
    futures.forEach(CompletableFuture::join);
  }

  /** One group in both logs. */
  private final class Pair {
    final long group;
    final RaftGroupMemberId member;
    final Set<LogEntryProto> damaged = new HashSet<>();
    RaftLog ours;
    RaftLog stock;
    long term = 1;
    long purged;

    Pair(long group) {
      this.group = group;
      member = RaftGroupMemberId.valueOf(RaftPeerId.valueOf("n1"), RatisMessages.groupId(group));
    }

    void openStock() throws IOException {
      File files = stockDirectory.resolve("group-" + group).toFile();
      boolean fresh = !files.exists();
      RaftStorage storage =
          RaftStorage.newBuilder()
              .setDirectory(files)
              .setOption(
                  fresh ? RaftStorage.StartupOption.FORMAT : RaftStorage.StartupOption.RECOVER)
              .setStorageFreeSpaceMin(SizeInBytes.ZERO)
              .build();
      storage.initialize();
      stock =
          SegmentedRaftLog.newBuilder()
              .setMemberId(member)
              .setStorage(storage)
              .setStateMachine(new BaseStateMachine())
              .setSnapshotIndexSupplier(() -> purged)
              .setProperties(properties)
              .build();
      stock.open(purged, entry -> {});
    }

    void openOurs() throws IOException {
      ours =
          new JournalRaftLog(
              member, journal.log(group), purged, properties, () -> {}, e -> {}, e -> {}, e -> e);
      var announced = new ArrayList<LogEntryProto>();
      ours.open(purged, announced::add);
      var configurations = new ArrayList<LogEntryProto>();
      for (long index = purged + 1; index < stock.getNextIndex(); index++) {
        if (stock.get(index).hasConfigurationEntry()) {
          configurations.add(stock.get(index));
        }
      }
      assertThat(announced).isEqualTo(configurations);
    }

    LogEntryProto entry(long index) {
      if (random.nextInt(10) == 0) {
        Membership voters = Membership.newBuilder().addVoters("n" + random.nextInt(9)).build();
        return RatisMessages.configuration(term, index, voters);
      }
      ByteString data = Journals.randomBytes(random, 1 + random.nextInt(6000));
      return RatisMessages.toRatis(index, Journals.entry(term, data));
    }

    void append() throws IOException {
      long next = stock.getNextIndex();
      if (random.nextBoolean()) {
        LogEntryProto entry = entry(next);
        assertThat(ours.appendEntry(entry).join()).isEqualTo(stock.appendEntry(entry).join());
        return;
      }
      // As a follower: some entries that it has, and then perhaps new or conflicting ones.
      long index = random.nextLong(Math.max(purged + 1, next - 4), next + 1);
      var entries = new ArrayList<LogEntryProto>();
      while (index < next && random.nextInt(4) > 0) {
        entries.add(stock.get(index++));
      }
      term += index < next ? 1 : 0;
      for (int count = random.nextInt(4); count > 0; count--) {
        entries.add(entry(index++));
      }
      join(ours.append(entries));
      join(stock.append(entries));
    }

    void vote() throws IOException {
      var vote = RaftStorageMetadata.valueOf(++term, null);
      if (random.nextBoolean()) {
        vote = RaftStorageMetadata.valueOf(term, RaftPeerId.valueOf("n" + random.nextInt(3)));
      }
      ours.persistMetadata(vote);
      stock.persistMetadata(vote);
    }

    void truncate() {
      long next = stock.getNextIndex();
      if (next > purged + 1) {
        long from = random.nextLong(Math.max(purged + 1, next - 6), next);
        ours.truncate(from).join();
        stock.truncate(from).join();
      }
    }

    void damageLastCommand() throws IOException {
      long last = stock.getNextIndex() - 1;
      if (last > purged
          && !stock.get(last).hasConfigurationEntry()
          && damaged.add(stock.get(last))) {
        long address = journal.log(group).take(last).address();
        journal.close();
        Journals.flip(directory, address);
        openJournal();
        assertThat(journal.damagedGroups()).contains(group);
      }
    }

    void purge() {
      purged = random.nextLong(purged, stock.getNextIndex());
      ours.purge(purged).join();
      stock.purge(purged).join();
    }

    /** Ratis purges whole files and so holds more; everything after the purge must be alike. */
    void compare() throws IOException {
      long next = stock.getNextIndex();
      assertThat(ours.getNextIndex()).isEqualTo(next);
      assertThat(ours.getStartIndex()).isEqualTo(purged + 1);
      assertThat(ours.getFlushIndex()).isEqualTo(next - 1);
      assertThat(ours.loadMetadata()).isEqualTo(stock.loadMetadata());
      assertThat(ours.get(next)).isNull();
      assertThat(ours.getTermIndex(next)).isNull();
      for (long index = purged + 1; index < next; index++) {
        compareData(index);
        assertThat(ours.getTermIndex(index)).isEqualTo(stock.getTermIndex(index));
        assertThat(ours.contains(stock.getTermIndex(index))).isTrue();
      }
      if (next > purged + 1) {
        assertThat(ours.getLastEntryTermIndex()).isEqualTo(stock.getLastEntryTermIndex());
        assertThat(headers(ours)).isEqualTo(headers(stock));
      }
    }

    private void compareData(long index) throws IOException {
      GroupLog log = journal.log(group);
      if (damaged.contains(stock.get(index))) {
        assertThatThrownBy(() -> log.read(index)).isInstanceOf(DamageException.class);
      } else {
        Entry stored = log.read(index).orElseThrow();
        assertThat(RatisMessages.toRatis(index, stored)).isEqualTo(stock.get(index));
      }
    }

    private List<String> headers(RaftLog log) {
      return Arrays.stream(log.getEntries(purged + 1, Long.MAX_VALUE))
          .map(
              (LogEntryHeader header) -> header.getTermIndex() + " " + header.getLogEntryBodyCase())
          .toList();
    }
  }
}

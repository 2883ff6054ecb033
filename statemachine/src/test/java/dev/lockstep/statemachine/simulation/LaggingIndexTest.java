package dev.lockstep.statemachine.simulation;

import static dev.lockstep.statemachine.simulation.Requests.append;
import static dev.lockstep.statemachine.simulation.Requests.appendIf;
import static dev.lockstep.statemachine.simulation.Requests.compacted;
import static dev.lockstep.statemachine.simulation.Requests.delete;
import static dev.lockstep.statemachine.simulation.Requests.put;
import static dev.lockstep.statemachine.simulation.Requests.trim;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Iterables;
import com.google.common.primitives.Bytes;
import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Compression;
import dev.lockstep.api.v1.Condition;
import dev.lockstep.api.v1.Record;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.compaction.IndexUpdater;
import dev.lockstep.statemachine.compaction.KeyIndex;
import dev.lockstep.statemachine.store.CorruptTableException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The reference keeps its index current, and a member's verdicts are compared with its. */
class LaggingIndexTest extends ThreeReplicaFixture {
  private SimulatedReplica member;

  @BeforeEach
  void appendWithoutIndexing() {
    member = group.node("a");
    group.setPolicy(compacted());
    group.commit(append(put("k", "1")));
    group.commit(append(put("k", "2")));
    group.catchUp(member);
    assertThat(indexedOffset()).isZero();
  }

  @Test
  void aConditionSeesRecordsThatWereNotIndexed() {
    var stale = appendIf(Condition.newBuilder().setKeyOffset(0), put("k", "3"));
    var current = appendIf(Condition.newBuilder().setKeyOffset(1), put("k", "3"));

    assertThat(group.commit(stale).hasRefusal()).isTrue();
    assertThat(group.commit(current).hasAppended()).isTrue();
    group.catchUp(member);
  }

  @Test
  void appendsWaitForTheIndexOnlyAfterASearch() {
    appendBeyondTheBoundOnTheLag();
    assertThat(indexedOffset()).isZero();

    member.log().index().prepareSearch(0);
    long searched = indexedOffset();
    assertThat(searched).isEqualTo(group.head().getEndOffset());

    appendBeyondTheBoundOnTheLag();
    assertThat(indexedOffset()).isGreaterThan(searched);
  }

  @Test
  void anAppendWaitsForOnlyAPartOfALongLag() {
    IndexUpdater index = member.indexInSlices();
    index.prepareSearch(0);
    for (int i = 0; i < 3; i++) {
      appendBeyondTheBoundOnTheLag();
    }
    var indexedUpTo = new ArrayList<Long>();

    // It meets the background's step, which would read everything.
    index.advance(
        Long.MAX_VALUE,
        () -> {
          index.noteAppended(1_000_000);
          indexedUpTo.add(indexedOffset());
        });

    assertThat(indexedUpTo).hasSize(1);
    assertThat(indexedUpTo.get(0)).isStrictlyBetween(3L, group.head().getEndOffset());
  }

  @Test
  void theLagOfCompressedBatchesCountsAsTheyAreRead() {
    appendCompressedBeyondTheBound();
    member.log().index().prepareSearch(0);
    long searched = indexedOffset();
    assertThat(searched).isEqualTo(group.head().getEndOffset());

    appendCompressedBeyondTheBound();
    assertThat(indexedOffset()).isGreaterThan(searched);
  }

  @Test
  void aSearchGoesOnIfTheLagWasUnderestimated() {
    appendBeyondTheBoundOnTheLag();
    member.log().index().catchUp();
    appendCompressedBeyondTheBound();

    member.log().index().prepareSearch(0);

    assertThat(indexedOffset()).isEqualTo(group.head().getEndOffset());
  }

  private void appendCompressedBeyondTheBound() {
    List<Record> large = List.of(put("large", "v".repeat(1_000_000)));
    for (long bytes = 0; bytes <= 2 * IndexUpdater.MAX_LAG_BYTES; bytes += 1_000_000) {
      group.commit(append(Compression.COMPRESSION_LZ4, large));
    }
    group.catchUp(member);
  }

  private void appendBeyondTheBoundOnTheLag() {
    for (long bytes = 0; bytes <= IndexUpdater.MAX_LAG_BYTES; bytes += 1_000_000) {
      group.commit(append(put("large", "v".repeat(1_000_000))));
    }
    group.catchUp(member);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3})
  void aStepThatACrashCutShortLosesNoSupersededRecord(int pauses) {
    group.commit(append(put("a", "1"), put("b", "1"), put("c", "1")));
    group.catchUp(member);
    member.log().index().catchUp();
    group.commit(append(put("a", "2"), put("b", "2"), put("c", "2")));
    group.commit(append(put("a", "3"), delete("k")));
    group.catchUp(member);

    var failPoint = new FailPoint(pauses);
    assertThat(FailPoint.interrupts(() -> member.indexInSlices().catchUpTo(10, failPoint)))
        .isTrue();
    member.flush();
    member.crash();
    assertThat(indexedOffset()).isEqualTo(5);
    // A shorter step comes first, and finds rows that are ahead of its end.
    member.indexInSlices().advance(1, () -> {});

    group.runRound();
    group.catchUp(member);
    assertThat(offsets()).containsExactly(6L, 7L, 8L, 9L);
  }

  @Test
  void aSearchFinishesTheStepOfAThreadThatPauses() {
    IndexUpdater index = member.indexInSlices();
    var searchedUpTo = new ArrayList<Long>();

    index.advance(
        Long.MAX_VALUE,
        () -> {
          index.prepareSearch(0);
          searchedUpTo.add(indexedOffset());
        });

    assertThat(searchedUpTo).containsExactly(2L);
  }

  @Test
  void aStepIsGivenUpIfTheIndexIsDroppedBetweenItsSlices() {
    group.commit(append(put("other", "1")));
    group.catchUp(member);

    assertThat(member.indexInSlices().advance(Long.MAX_VALUE, member::dropIndex)).isFalse();

    assertThat(indexedOffset()).isZero();
  }

  @Test
  void aStepDoesNotTakeTheRowsOfAnotherOnADroppedIndexForItsOwn() {
    group.commit(append(put("a", "1"), put("b", "1"), put("c", "1")));
    group.catchUp(member);
    var pauses = new AtomicInteger();
    // The first step has written a and b. The other reads as far, and writes only a.
    Runnable replaceIndex =
        () -> {
          if (pauses.incrementAndGet() == 4) {
            member.dropIndex();
            var failPoint = new FailPoint(2);
            assertThat(FailPoint.interrupts(() -> member.indexInSlices().catchUpTo(5, failPoint)))
                .isTrue();
          }
        };

    member.indexInSlices().catchUpTo(5, replaceIndex);

    try (LogView view = member.log().view()) {
      assertThat(KeyIndex.find(view, ByteString.copyFromUtf8("b"))).hasValue(3);
    }
  }

  @Test
  void noRecordIsTrimmedBeforeThoseThatReplaceItAreIndexed() {
    group.commit(trim(1));
    group.catchUp(member);

    assertThat(indexedOffset()).isEqualTo(2);
  }

  @Test
  void aStepThatBeganBeforeTheIndexWasDroppedIsNotWritten() {
    group.commit(append(put("other", "1")));
    group.catchUp(member);
    member.log().index().catchUp();
    group.commit(append(put("k", "3")));
    group.catchUp(member);
    var views = new AtomicInteger();
    var updater =
        new IndexUpdater(
            member.keyspace(),
            () -> {
              LogView view = member.log().view();
              // The second is the step's.
              if (views.incrementAndGet() == 2) {
                member.dropIndex();
              }
              return view;
            });

    updater.catchUpTo(Long.MAX_VALUE);

    // Written, it would have left the other key out of the index.
    try (LogView view = member.log().view()) {
      assertThat(KeyIndex.find(view, ByteString.copyFromUtf8("other"))).hasValue(2);
    }
  }

  @Test
  void oneStepFindsWhatManyKeysSupersede() {
    for (int i = 0; i < 3; i++) {
      group.commit(appendManyKeys());
      if (i == 0) {
        group.catchUp(member);
        member.log().index().catchUp();
      }
    }

    group.runRound();
    group.catchUp(member);

    assertThat(offsets()).hasSize(3001).startsWith(1L, 6002L);
  }

  @Test
  void aKeyInADamagedBlockOfTheIndexIsNotTakenForANewOne() throws IOException {
    group.commit(appendManyKeys());
    group.catchUp(member);
    member.log().index().catchUp();
    group.commit(appendManyKeys());
    group.catchUp(member);
    member.flush();
    damageABlockOfKeys();

    assertThatThrownBy(member.log().index()::catchUp).isInstanceOf(CorruptTableException.class);
    assertThat(indexedOffset()).isEqualTo(3002);
  }

  private void damageABlockOfKeys() throws IOException {
    try (var tables = Files.newDirectoryStream(member.directory, "*.sst")) {
      Path table = Iterables.getOnlyElement(tables);
      byte[] bytes = Files.readAllBytes(table);
      // Far from both ends of the keys, so that the block holds no other kind of row.
      bytes[Bytes.indexOf(bytes, "Kkey-24".getBytes(UTF_8))] ^= 1;
      Files.write(table, bytes);
    }
  }

  private static Request appendManyKeys() {
    return append(
        IntStream.range(0, 3000).mapToObj(i -> put("key-" + i, "")).toArray(Record[]::new));
  }

  private long indexedOffset() {
    try (LogView view = member.log().view()) {
      return KeyIndex.indexedOffset(view.rows());
    }
  }
}

package dev.lockstep.statemachine.simulation;

import static dev.lockstep.statemachine.simulation.Requests.append;
import static dev.lockstep.statemachine.simulation.Requests.appendIf;
import static dev.lockstep.statemachine.simulation.Requests.compacted;
import static dev.lockstep.statemachine.simulation.Requests.put;
import static dev.lockstep.statemachine.simulation.Requests.trim;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Iterables;
import com.google.common.primitives.Bytes;
import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Condition;
import dev.lockstep.api.v1.Record;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.compaction.IndexUpdater;
import dev.lockstep.statemachine.compaction.KeyIndex;
import dev.lockstep.statemachine.store.CorruptTableException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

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
  void appendsBeyondTheBoundOnTheLagAreIndexedAtOnce() {
    member.log().index().noteAppended(IndexUpdater.MAX_LAG_BYTES);

    assertThat(indexedOffset()).isEqualTo(2);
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
    var dropped = new AtomicBoolean();
    var updater =
        new IndexUpdater(
            member.keyspace(),
            () -> {
              LogView view = member.log().view();
              if (!dropped.getAndSet(true)) {
                member.dropIndex();
              }
              return view;
            });

    updater.noteAppended(IndexUpdater.MAX_LAG_BYTES + 1);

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

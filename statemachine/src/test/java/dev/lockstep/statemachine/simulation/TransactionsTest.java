package dev.lockstep.statemachine.simulation;

import static dev.lockstep.statemachine.simulation.Requests.append;
import static dev.lockstep.statemachine.simulation.Requests.appendIf;
import static dev.lockstep.statemachine.simulation.Requests.delete;
import static dev.lockstep.statemachine.simulation.Requests.put;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Condition;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Record;
import dev.lockstep.internal.state.Acknowledgement;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.Enlistment;
import dev.lockstep.internal.state.Fate;
import dev.lockstep.internal.state.Marker;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.batches.BatchRows;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.compaction.CompactionGate;
import dev.lockstep.statemachine.compaction.CompactionPlan;
import dev.lockstep.statemachine.partition.LogReader;
import dev.lockstep.statemachine.replica.Commands;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Random transactions, plain writes and rounds in a compacted partition, checked against a list of
 * what was committed. {@code -Dseed=N} repeats one run, and {@code -Dseeds=N} makes so many from
 * there.
 */
class TransactionsTest {
  private static final int KEYS = 5;
  private static final int PRODUCERS = 3;

  /** Its outcome is unspecified while it is open. */
  private static final class Txn {
    final long producer;
    final int epoch;
    long sequence;
    Fate outcome = Fate.FATE_UNSPECIFIED;

    Txn(long producer, int epoch) {
      this.producer = producer;
      this.epoch = epoch;
    }
  }

  private record Written(long offset, Record record, Txn txn) {
    boolean isCommitted() {
      return txn == null || txn.outcome == Fate.FATE_COMMITTED;
    }
  }

  private final List<Entry> entries = new ArrayList<>();
  private final List<Written> written = new ArrayList<>();
  private final List<Txn> ended = new ArrayList<>();
  private final Map<Long, Txn> current = new TreeMap<>();
  private SimulatedReplica leader;
  private SimulatedReplica other;
  private Random random;

  static LongStream seeds() {
    long first = Long.getLong("seed", System.nanoTime());
    int runs = Integer.getInteger("seeds", Long.getLong("seed") == null ? 4 : 1);
    return LongStream.range(first, first + runs);
  }

  @ParameterizedTest(name = "seed {0}")
  @MethodSource("seeds")
  void onlyWhatIsCommittedIsEverReadFoundOrKept(long seed, @TempDir Path root) {
    System.out.println("Seed " + seed);
    random = new Random(seed);
    leader = new SimulatedReplica("a", root, entries, CompactionGate.EVERY_MEMBER);
    other = new SimulatedReplica("b", root, entries, CompactionGate.EVERY_MEMBER);
    add(new Entry.Configuration(1, Membership.newBuilder().addVoters("a").build()));
    commit(Requests.configure(Requests.compacted().setRevision(1)));
    LongStream.rangeClosed(1, PRODUCERS).forEach(id -> current.put(id, new Txn(id, 0)));

    for (int step = 0; step < 400; step++) {
      act();
      checkRead();
      if (random.nextInt(3) == 0) {
        checkLookUps(random.nextBoolean() ? leader : caughtUp());
      }
    }

    List.copyOf(current.values()).forEach(this::end);
    compact();
    checkRead();
    assertThat(offsetsRead(Isolation.ISOLATION_UNCOMMITTED))
        .isEqualTo(offsetsRead(Isolation.ISOLATION_COMMITTED));
    assertThat(ReplicaContents.countRows(leader, BatchRows.ABORT))
        .as("markers that outlive their use")
        .isZero();
    assertThat(ReplicaContents.fingerprint(caughtUp()))
        .isEqualTo(ReplicaContents.fingerprint(leader));
  }

  @AfterEach
  void close() {
    leader.close();
    other.close();
  }

  private void act() {
    Txn txn = current.get(1L + random.nextInt(PRODUCERS));
    switch (random.nextInt(14)) {
      case 0, 1, 2, 3 -> write(txn);
      case 4, 5 -> write(null);
      case 6, 7, 8 -> end(txn);
      case 9 -> compact();
      case 10 -> replayEnded();
      case 11 -> writeOnCondition();
      case 12 -> other.takeStateOf(leader, /* repair= */ false);
      default -> {
        if (random.nextBoolean()) {
          other.flush();
        }
        other.crash();
      }
    }
  }

  private Record anyRecord() {
    String key = "k" + random.nextInt(KEYS);
    return random.nextInt(5) == 0 ? delete(key) : put(key, "v" + written.size());
  }

  private void write(Txn txn) {
    Record[] records =
        Stream.generate(this::anyRecord).limit(1 + random.nextInt(3)).toArray(Record[]::new);
    Verdict verdict = commit(txn == null ? append(records) : within(txn, append(records)));
    assertThat(verdict.hasAppended()).as("%s", verdict).isTrue();
    long offset = verdict.getAppended().getBaseOffset();
    for (Record record : records) {
      written.add(new Written(offset++, record, txn));
    }
    if (txn != null) {
      txn.sequence += records.length;
    }
  }

  private Request within(Txn txn, Request plain) {
    Operation.Builder operation = plain.operation().toBuilder();
    operation
        .getAppendBuilder()
        .setTransactionalId("id-" + txn.producer)
        .setProducer(
            ProducerSequence.newBuilder()
                .setProducerId(txn.producer)
                .setEpoch(txn.epoch)
                .setSequence(txn.sequence))
        .setEnlistment(
            Enlistment.newBuilder().setDeadlineMs(Long.MAX_VALUE).setAskedAtIndex(entries.size()));
    return new Request(operation.build(), plain.payload(), plain.records());
  }

  private void end(Txn txn) {
    txn.outcome = random.nextBoolean() ? Fate.FATE_COMMITTED : Fate.FATE_ABORTED;
    mark(txn);
    ended.add(txn);
    current.put(txn.producer, new Txn(txn.producer, txn.epoch + 1));
  }

  private void mark(Txn txn) {
    commit(
        new Request(
            Operation.newBuilder()
                .setMark(
                    Marker.newBuilder()
                        .setProducerId(txn.producer)
                        .setEpoch(txn.epoch)
                        .setFate(txn.outcome))));
  }

  /** A write and a marker of a transaction that has ended, which must change nothing. */
  private void replayEnded() {
    if (!ended.isEmpty()) {
      Txn late = ended.get(random.nextInt(ended.size()));
      assertThat(commit(within(late, append(anyRecord()))).getRefusal().getReason())
          .isEqualTo(Reason.REASON_TRANSACTION_OUT_OF_ORDER);
      mark(late);
    }
  }

  private void writeOnCondition() {
    Record record = anyRecord();
    Optional<Long> latest = latest(record.getKey(), Long.MAX_VALUE);
    Optional<Long> expected =
        random.nextBoolean() || written.isEmpty() ? latest : Optional.of(written.size() - 1L);
    Condition.Builder condition =
        expected.isEmpty()
            ? Condition.newBuilder().setKeyAbsent(true)
            : Condition.newBuilder().setKeyOffset(expected.get());
    Verdict verdict = commit(appendIf(condition, record));
    assertThat(verdict.hasAppended())
        .as("%s on %s", verdict, condition)
        .isEqualTo(expected.equals(latest));
    if (verdict.hasAppended()) {
      written.add(new Written(verdict.getAppended().getBaseOffset(), record, null));
    }
  }

  private void compact() {
    commit(Requests.requestRound());
    commit(Requests.takeSnapshot(/* forRound= */ true));
    List<Acknowledgement> acknowledgements =
        leader.acknowledge(leader.log().head().getCleaning().getRound()).stream().toList();
    for (int steps = 0; leader.log().head().getCleaning().hasRound(); steps++) {
      assertThat(steps).isLessThan(100);
      leader.log().index().catchUp();
      try (LogView view = leader.log().view()) {
        commit(
            Requests.compact(
                acknowledgements,
                CompactionPlan.nextStop(view, view.head().getCleaning().getRound())));
      }
    }
    assertThat(leader.log().head().getCleaning().getCleanedOffset()).isEqualTo(stableOffset());
  }

  private void checkRead() {
    long stable = stableOffset();
    List<Long> read = offsetsRead(Isolation.ISOLATION_COMMITTED);
    long cleaned = leader.log().head().getCleaning().getCleanedOffset();
    List<Long> visible =
        written.stream()
            .filter(each -> each.isCommitted() && each.offset() < stable)
            .map(Written::offset)
            .toList();
    assertThat(visible).containsAll(read);
    assertThat(read).containsAll(visible.stream().filter(offset -> offset >= cleaned).toList());
    var table = new HashMap<ByteString, Long>();
    read.forEach(
        offset ->
            table.compute(
                recordAt(offset).getKey(),
                (key, before) -> recordAt(offset).hasValue() ? offset : null));
    keys()
        .forEach(
            key ->
                assertThat(Optional.ofNullable(table.get(key)))
                    .as(key.toStringUtf8())
                    .isEqualTo(latest(key, stable)));
  }

  private void checkLookUps(SimulatedReplica node) {
    node.log().index().prepareSearch(Long.MAX_VALUE);
    try (LogReader reader = node.log().reader(Isolation.ISOLATION_COMMITTED)) {
      keys()
          .forEach(
              key ->
                  assertThat(reader.latest(key).map(Record::getOffset))
                      .as(key.toStringUtf8())
                      .isEqualTo(latest(key, Long.MAX_VALUE)));
    }
  }

  private Record recordAt(long offset) {
    return written.get((int) offset).record();
  }

  private static Stream<ByteString> keys() {
    return IntStream.range(0, KEYS).mapToObj(n -> ByteString.copyFromUtf8("k" + n));
  }

  private Optional<Long> latest(ByteString key, long before) {
    return written.stream()
        .filter(
            each ->
                each.isCommitted() && each.offset() < before && each.record().getKey().equals(key))
        .reduce((earlier, later) -> later)
        .filter(each -> each.record().hasValue())
        .map(Written::offset);
  }

  private long stableOffset() {
    return written.stream()
        .filter(each -> each.txn() != null && each.txn().outcome == Fate.FATE_UNSPECIFIED)
        .mapToLong(Written::offset)
        .min()
        .orElse(written.size());
  }

  private List<Long> offsetsRead(Isolation isolation) {
    try (LogReader reader = leader.log().reader(isolation)) {
      return ReplicaContents.recordsOf(reader.read(0, Integer.MAX_VALUE), 0).stream()
          .map(Record::getOffset)
          .toList();
    }
  }

  private SimulatedReplica caughtUp() {
    for (int index = (int) other.applied() + 1; index <= entries.size(); index++) {
      entries.get(index - 1).applyTo(other.log(), index);
    }
    assertThat(ReplicaContents.fingerprint(other)).isEqualTo(ReplicaContents.fingerprint(leader));
    return other;
  }

  private Verdict commit(Request request) {
    Operation.Builder operation = request.operation().toBuilder();
    if (operation.hasAppend()) {
      operation.getAppendBuilder().setProducerExpiryMs(Long.MAX_VALUE / 2);
    }
    Command command =
        Command.newBuilder().setTimeMs(entries.size()).addOperations(operation).build();
    return add(new Entry.Work(1, Commands.encode(command, List.of(request.payload())))).get(0);
  }

  private List<Verdict> add(Entry entry) {
    entries.add(entry);
    return entry.applyTo(leader.log(), entries.size());
  }
}

package dev.lockstep.statemachine.simulation;

import static dev.lockstep.statemachine.simulation.Invariant.CONDITIONS_ARE_EVALUATED_CORRECTLY;
import static dev.lockstep.statemachine.simulation.Invariant.LATEST_VALUE_SURVIVES;
import static dev.lockstep.statemachine.simulation.Invariant.NOTHING_PASSES_THE_GATE_EARLY;
import static dev.lockstep.statemachine.simulation.Invariant.NO_KEY_RETURNS;
import static dev.lockstep.statemachine.simulation.Invariant.RETENTION_KEEPS_ITS_BOUNDS;
import static dev.lockstep.statemachine.simulation.Invariant.TOMBSTONES_ARE_RETAINED;

import dev.lockstep.api.v1.Condition;
import dev.lockstep.api.v1.Record;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Policy;
import dev.lockstep.internal.state.Snapshot;
import dev.lockstep.internal.state.Verdict;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;

/** Checks the invariants after each entry, on a replica that applies them all without faults. */
final class InvariantChecker {
  final History history = new History();
  final GateModel gate = new GateModel();

  /** For each offset, when a round that had passed it ended. */
  private final List<Long> passedAtMs = new ArrayList<>();

  private BitSet stored = new BitSet();
  private LogHead before = LogHead.getDefaultInstance();

  void check(List<Request> requests, List<Verdict> verdicts, SimulatedReplica reference) {
    long timeMs = reference.log().progress().getTimeMs();
    LogHead after = reference.log().head();
    for (int i = 0; i < requests.size(); i++) {
      if (requests.get(i).operation().hasAppend()) {
        checkAppend(requests.get(i), verdicts.get(i), timeMs);
      }
    }
    Operation operation =
        requests.isEmpty() ? Operation.getDefaultInstance() : requests.get(0).operation();
    checkStart(operation, after, timeMs);
    // Reading everything is expensive. What an append broke shows at the next entry of another
    // kind.
    if (!operation.hasAppend()) {
      boolean isStep = operation.hasCompact() && !verdicts.get(0).hasRefusal();
      checkRecords(ReplicaContents.records(reference), isStep, timeMs);
    }
    while (passedAtMs.size() < after.getCleaning().getCleanedOffset()) {
      passedAtMs.add(timeMs);
    }
    before = after;
  }

  private void checkAppend(Request request, Verdict verdict, long timeMs) {
    CONDITIONS_ARE_EVALUATED_CORRECTLY.check(
        verdict.hasAppended() == mayAppend(request), "%s got %s", request.operation(), verdict);
    if (verdict.hasAppended()) {
      stored.set((int) history.end(), (int) history.end() + request.records().size());
      request.records().forEach(record -> history.add(record, timeMs));
    }
  }

  private boolean mayAppend(Request request) {
    boolean compacted = before.getPolicy().getCompact();
    if (compacted && !request.records().stream().allMatch(Record::hasKey)) {
      return false;
    }
    Condition condition = request.operation().getAppend().getCondition();
    Optional<Long> latest =
        history
            .valueOf(request.records().get(0).getKey(), before.getStartOffset(), history.end())
            .map(Record::getOffset);
    return switch (condition.getKindCase()) {
      case KIND_NOT_SET -> true;
      case END_OFFSET -> condition.getEndOffset() == history.end();
      case KEY_OFFSET -> compacted && latest.equals(Optional.of(condition.getKeyOffset()));
      case KEY_ABSENT -> compacted && latest.isEmpty();
    };
  }

  private void checkStart(Operation operation, LogHead after, long timeMs) {
    long start = after.getStartOffset();
    if (start == before.getStartOffset()) {
      return;
    }
    Policy policy = before.getPolicy();
    boolean tooOld =
        policy.hasRetentionMs()
            && history.appendTimeMs(start - 1) < timeMs - policy.getRetentionMs();
    boolean tooMany =
        policy.hasRetentionBytes() && after.getSums().getBytes() >= policy.getRetentionBytes();
    boolean meant =
        operation.hasExpire() ? tooOld || tooMany : start == operation.getTrim().getBeforeOffset();
    RETENTION_KEEPS_ITS_BOUNDS.check(
        meant && start > before.getStartOffset(), "%s moved the start to %s", operation, start);
    stored.clear(0, (int) start);
  }

  private void checkRecords(List<Record> records, boolean isStep, long timeMs) {
    var found = new BitSet();
    for (Record record : records) {
      int offset = (int) record.getOffset();
      NO_KEY_RETURNS.check(stored.get(offset), "offset %s is back", offset);
      LATEST_VALUE_SURVIVES.check(record.equals(history.at(offset)), "%s has changed", offset);
      found.set(offset);
    }
    for (int offset : found.stream().toArray()) {
      // Records of a key go oldest first, so the newest one that is stored is the latest of all.
      NO_KEY_RETURNS.check(
          history.successorOf(offset).map(next -> found.get(next.intValue())).orElse(true),
          "what superseded %s went before it",
          offset);
    }
    Snapshot snapshot = before.getCleaning().getRound().getSnapshot();
    NOTHING_PASSES_THE_GATE_EARLY.check(
        !isStep || gate.isOpenFor(snapshot), "a step ran on entry %s", snapshot.getIndex());
    BitSet removed = stored;
    removed.andNot(found);
    NOTHING_PASSES_THE_GATE_EARLY.check(isStep || removed.isEmpty(), "%s just went", removed);
    removed.stream().forEach(offset -> checkRemoval(offset, snapshot, timeMs));
    stored = found;
  }

  private void checkRemoval(int offset, Snapshot snapshot, long timeMs) {
    Policy policy = before.getPolicy();
    Optional<Long> successor = history.successorOf(offset);
    if (successor
        .filter(next -> next < snapshot.getEndOffset())
        .filter(
            next ->
                next < passedAtMs.size()
                    || history.appendTimeMs(next) <= timeMs - policy.getMinLagMs())
        .isPresent()) {
      return;
    }
    Record record = history.at(offset);
    if (record.hasValue() || !record.hasKey()) {
      LATEST_VALUE_SURVIVES.check(successor.isPresent(), "offset %s went", offset);
      NOTHING_PASSES_THE_GATE_EARLY.check(false, "%s went for a record too new", offset);
    }
    TOMBSTONES_ARE_RETAINED.check(
        offset < passedAtMs.size()
            && passedAtMs.get(offset) <= timeMs - policy.getDeleteRetentionMs(),
        "offset %s went early",
        offset);
  }
}

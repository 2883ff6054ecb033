package dev.lockstep.statemachine.simulation;

import static dev.lockstep.statemachine.simulation.Invariant.ACKNOWLEDGED_ROUNDS_RUN;
import static dev.lockstep.statemachine.simulation.Invariant.EQUAL_INDEX_MEANS_EQUAL_CONTENT;
import static dev.lockstep.statemachine.simulation.Invariant.LATEST_VALUE_SURVIVES;
import static dev.lockstep.statemachine.simulation.Requests.compact;
import static dev.lockstep.statemachine.simulation.Requests.configure;
import static dev.lockstep.statemachine.simulation.Requests.requestRound;
import static dev.lockstep.statemachine.simulation.Requests.takeSnapshot;

import com.google.common.collect.Iterables;
import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.api.v1.Record;
import dev.lockstep.internal.state.Acknowledgement;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.internal.state.Policy;
import dev.lockstep.internal.state.Round;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.batches.LogView;
import dev.lockstep.statemachine.compaction.CompactionGate;
import dev.lockstep.statemachine.partition.LogReader;
import dev.lockstep.statemachine.replica.Commands;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * A partition's members and their log, in which an entry is committed as soon as it is added. A
 * reference replica applies each entry at once and is checked. Members apply when told to, and are
 * compared with what the reference was at the same index.
 */
final class SimulatedRaftGroup implements AutoCloseable {
  private static final int KEYS_LOOKED_UP = 24;

  private record Outcome(List<Verdict> verdicts, ReplicaContents.Fingerprint fingerprint) {}

  final InvariantChecker checker = new InvariantChecker();
  final SimulatedReplica reference;
  private final Path root;
  private final CompactionGate gate;
  private final List<Entry> entries = new ArrayList<>();
  private final List<Outcome> outcomes = new ArrayList<>();
  private final Map<String, SimulatedReplica> nodes = new TreeMap<>();
  private long term = 1;
  private long clockMs = 1_000_000;

  SimulatedRaftGroup(Path root, CompactionGate gate, String... members) {
    this.root = root;
    this.gate = gate;
    reference = new SimulatedReplica("reference", root, entries, gate);
    outcomes.add(new Outcome(List.of(), ReplicaContents.fingerprint(reference)));
    changeMembers(Membership.newBuilder().addAllVoters(List.of(members)).build());
  }

  SimulatedReplica node(String name) {
    return nodes.get(name);
  }

  List<SimulatedReplica> nodes() {
    return List.copyOf(nodes.values());
  }

  LogHead head() {
    return reference.log().head();
  }

  long lastIndex() {
    return entries.size();
  }

  void advanceClock(long millis) {
    clockMs += millis;
  }

  Verdict commit(Request request) {
    return commit(List.of(request)).get(0);
  }

  List<Verdict> commit(List<Request> requests) {
    Command.Builder command = Command.newBuilder().setTimeMs(clockMs);
    requests.forEach(request -> command.addOperations(request.operation()));
    List<ByteString> payloads = requests.stream().map(Request::payload).toList();
    return add(new Entry.Work(term, Commands.encode(command.build(), payloads)), requests);
  }

  private List<Verdict> add(Entry entry, List<Request> requests) {
    entries.add(entry);
    List<Verdict> verdicts = entry.applyTo(reference.log(), lastIndex());
    // A member's index lags, and that must change no verdict and no row.
    reference.log().index().catchUp();
    checker.check(requests, verdicts, reference);
    outcomes.add(new Outcome(verdicts, ReplicaContents.fingerprint(reference)));
    return verdicts;
  }

  void setPolicy(Policy.Builder policy) {
    commit(configure(policy.setRevision(head().getPolicy().getRevision() + 1)));
  }

  /** New members begin empty. */
  void changeMembers(Membership membership) {
    add(new Entry.Configuration(term, membership), List.of());
    checker.gate.noteMembership(membership, lastIndex());
    Set<String> members = checker.gate.members();
    nodes.values().stream()
        .filter(node -> !members.contains(node.name))
        .forEach(SimulatedReplica::close);
    nodes.keySet().retainAll(members);
    members.forEach(
        name -> nodes.computeIfAbsent(name, n -> new SimulatedReplica(n, root, entries, gate)));
  }

  void changeLeader() {
    term++;
    changeMembers(checker.gate.membership());
  }

  void catchUp(SimulatedReplica node) {
    applyUpTo(node, lastIndex());
  }

  void applyUpTo(SimulatedReplica node, long last) {
    for (int index = (int) node.applied() + 1; index <= last; index++) {
      EQUAL_INDEX_MEANS_EQUAL_CONTENT.checkEqual(
          entries.get(index - 1).applyTo(node.log(), index),
          outcomes.get(index).verdicts(),
          "the verdict of " + node.name + " on entry " + index);
    }
    check(node);
  }

  void check(SimulatedReplica node) {
    EQUAL_INDEX_MEANS_EQUAL_CONTENT.checkEqual(
        ReplicaContents.fingerprint(node),
        outcomes.get((int) node.applied()).fingerprint(),
        node.name);
    try (LogView view = node.log().view()) {
      view.rangesFrom(0).forEach(view::readBack);
    }
    try (LogReader reader = node.log().reader(Isolation.ISOLATION_COMMITTED)) {
      // Catching the index up for this would hide whatever comes of its lagging.
      if (reader.searchableOffset() >= reader.endOffset()) {
        Iterables.limit(checker.history.keys(), KEYS_LOOKED_UP).forEach(k -> lookUp(reader, k));
      }
    }
  }

  private void lookUp(LogReader reader, ByteString key) {
    LATEST_VALUE_SURVIVES.checkEqual(
        reader.latest(key).map(Record::getOffset),
        checker
            .history
            .valueOf(key, reader.startOffset(), reader.endOffset())
            .map(Record::getOffset),
        "the offset of " + key.toStringUtf8());
  }

  void draftRound() {
    commit(requestRound());
    commit(takeSnapshot(/* forRound= */ true));
  }

  /** The members catch up with the drafted round's snapshot, and acknowledge it. */
  List<Acknowledgement> acknowledge(List<SimulatedReplica> members) {
    Round round = head().getCleaning().getRound();
    var given = new ArrayList<Acknowledgement>();
    for (SimulatedReplica member : members) {
      applyUpTo(member, round.getSnapshot().getIndex() + 1);
      member.acknowledge(round).ifPresent(given::add);
    }
    given.forEach(checker.gate::noteGiven);
    return given;
  }

  /** Only the reference prepares the step, and the members must come to the same. */
  long plannedStop() {
    return reference.log().prepareStep();
  }

  void step(List<Acknowledgement> acknowledgements, long before) {
    Verdict verdict = commit(compact(acknowledgements, before));
    ACKNOWLEDGED_ROUNDS_RUN.check(!verdict.hasRefusal(), "%s", verdict);
  }

  /** Runs a round as a leader would, or the rest of the one that is running. */
  void runRound() {
    List<Acknowledgement> acknowledgements =
        head().getCleaning().getRound().getAcknowledgementsList();
    if (acknowledgements.isEmpty()) {
      draftRound();
      acknowledgements = acknowledge(nodes());
    }
    for (int steps = 0; head().getCleaning().hasRound(); steps++) {
      ACKNOWLEDGED_ROUNDS_RUN.check(steps < 1000, "the round does not end");
      step(acknowledgements, plannedStop());
    }
  }

  @Override
  public void close() {
    reference.close();
    nodes.values().forEach(SimulatedReplica::close);
  }
}

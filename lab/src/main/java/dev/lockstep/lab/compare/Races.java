package dev.lockstep.lab.compare;

import static dev.lockstep.lab.compare.Script.confirm;

import java.util.List;
import java.util.concurrent.Callable;

/** The scenarios in which compaction runs while a follower is away, which then becomes leader. */
record Races(
    Nodes nodes, Client client, Timeline timeline, String leader, String first, String second) {
  void tombstoneRace() {
    client.put("K");
    nodes.await("the follower to have K", () -> hasValueOfK(first));
    nodes.stop(first);
    long tombstone = client.delete("K");
    confirm(nodes.storedOf(first, List.of(tombstone)) == 0, "the follower missed the delete");

    boolean purged = compactWithoutFollower(() -> !hasK(leader) && !hasK(second));
    timeline.find(
        purged
            ? "The tombstone was purged while the follower was away."
            : "Compaction waited for the follower, and named it.");
    returnAsLeader();
    nodes.await(
        "the tombstone to be purged",
        () -> client.write(1).size() == 1 && !hasK(leader) && !hasK(second));
    nodes.drawServed("With that follower as leader");
  }

  void abortMarkerRace() {
    try (Dealings dealings = client.dealings()) {
      Dealings.Open bad = openAndStopFollower(dealings);
      dealings.abort(bad);
      dealings.commit(dealings.open("G"));
      raceMarkerOf(bad);
      returnAsLeader();
      awaitCurrent();
      timeline.find(
          serves(first, bad)
              ? "That follower serves the aborted record."
              : "No replica serves the aborted record.");
      nodes.drawServed("With that follower as leader");
    }
  }

  void commitMarkerRace() {
    try (Dealings dealings = client.dealings()) {
      Dealings.Open old = openAndStopFollower(dealings);
      commitAndOverwrite(dealings, old);
      dealings.abort(dealings.open("A"));
      raceMarkerOf(old);
      nodes.suspendCompaction();
      dealings.abort(dealings.open("B"));
      returnAsLeader();
      awaitCurrent();
      confirm(
          nodes.storedOf(first, List.of(old.intent().id())) == 1,
          "the follower still had the committed record");
      timeline.find(
          serves(first, old)
              ? "That follower serves the committed record."
              : "That follower has the committed record, and hides it as aborted. A later value of its key masks the fault.");
      nodes.drawServed("With that follower as leader");
    }
  }

  void frozenReader() {
    try (Dealings dealings = client.dealings()) {
      Dealings.Open old = openAndStopFollower(dealings);
      commitAndOverwrite(dealings, old);
      raceMarkerOf(old);
      returnAsLeader();
      List<Long> late = client.write(1);
      timeline.find(
          nodes.within(Script.LONG_FAULT, () -> serves(first, late.get(0)))
              ? "That follower serves later writes."
              : "That follower takes the transaction for open, and serves nothing after it. The records are in its files.");
      nodes.drawServed("With that follower as leader");
    }
  }

  private Dealings.Open openAndStopFollower(Dealings dealings) {
    Dealings.Open open = dealings.open("K");
    nodes.await(
        "the follower to have K", () -> nodes.storedOf(first, List.of(open.intent().id())) == 1);
    nodes.stop(first);
    return open;
  }

  /** Kafka writes the marker after it has answered, and a write could get in before it. */
  private void commitAndOverwrite(Dealings dealings, Dealings.Open open) {
    dealings.commit(open);
    nodes.await("the leader to have the marker", () -> serves(leader, open));
    client.put("K");
  }

  private void raceMarkerOf(Dealings.Open ended) {
    boolean purged =
        compactWithoutFollower(
            () ->
                nodes.hasCleanedTransactionAt(leader, ended.offset())
                    && nodes.hasCleanedTransactionAt(second, ended.offset()));
    timeline.find(
        purged
            ? "The marker was purged while the follower was away."
            : "Compaction waited for the follower, and named it.");
  }

  /** Returns whether it ran. Kafka cleans a segment only once later records have closed it. */
  private boolean compactWithoutFollower(Callable<Boolean> isPurged) {
    Callable<Boolean> writeAndLook = () -> client.write(1).size() == 1 && isPurged.call();
    if (nodes.within(Script.LONG_FAULT, writeAndLook)) {
      return true;
    }
    if (nodes.beliefOf(leader).holdingCompaction().contains(first)) {
      return false;
    }
    nodes.await("compaction to run, since nothing holds it", writeAndLook);
    return true;
  }

  private void returnAsLeader() {
    nodes.drawServed("While the follower is away");
    nodes.start(first);
    nodes.awaitAllInSync();
    nodes.moveLeadership(first);
  }

  private void awaitCurrent() {
    long last = client.write(1).get(0);
    nodes.await("the new leader to serve a write", () -> serves(first, last));
  }

  private boolean serves(String node, Dealings.Open record) {
    return serves(node, record.intent().id());
  }

  private boolean serves(String node, long id) {
    return nodes.served(node).stream().anyMatch(entry -> entry.id() == id);
  }

  private boolean hasK(String node) {
    return nodes.served(node).stream().anyMatch(entry -> entry.key().equals("K"));
  }

  private boolean hasValueOfK(String node) {
    return nodes.served(node).stream()
        .anyMatch(entry -> entry.key().equals("K") && !entry.tombstone());
  }
}

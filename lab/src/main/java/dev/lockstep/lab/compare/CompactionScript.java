package dev.lockstep.lab.compare;

import static dev.lockstep.lab.compare.Script.confirm;

import dev.lockstep.lab.compare.TrialClient.OpenRecord;
import java.util.List;
import java.util.concurrent.Callable;

/** The scenarios in which compaction runs while a follower is away, which then becomes leader. */
record CompactionScript(
    TrialCluster nodes,
    TrialClient client,
    Timeline timeline,
    String leader,
    String first,
    String second) {
  void tombstoneRace() {
    client.put("K");
    nodes.await("the follower to have K", () -> hasValueOfK(first));
    nodes.stop(first);
    long tombstone = client.delete("K");
    confirm(nodes.storedOf(first, List.of(tombstone)) == 0, "the follower missed the delete");

    compactWithoutFollower("tombstone", () -> !hasK(leader) && !hasK(second));
    returnAsLeader();
    nodes.await(
        "the tombstone to be purged",
        () -> client.write(1).size() == 1 && !hasK(leader) && !hasK(second));
    nodes.captureServed("With that follower as leader");
  }

  void abortMarkerRace() {
    OpenRecord bad = openAndStopFollower();
    client.abort(bad);
    client.commit(client.open("G"));
    raceMarkerOf(bad);
    returnAsLeader();
    awaitCurrent();
    timeline.addFinding(
        serves(first, bad)
            ? "That follower serves the aborted record."
            : "No replica serves the aborted record.");
    nodes.captureServed("With that follower as leader");
  }

  void commitMarkerRace() {
    OpenRecord old = openAndStopFollower();
    commitAndOverwrite(old);
    client.abort(client.open("A"));
    raceMarkerOf(old);
    nodes.suspendCompaction();
    client.abort(client.open("B"));
    returnAsLeader();
    awaitCurrent();
    confirm(
        nodes.storedOf(first, List.of(old.invocation().id())) == 1,
        "the follower still had the committed record");
    timeline.addFinding(
        serves(first, old)
            ? "That follower serves the committed record."
            : "That follower has the committed record, and hides it as aborted. A later value of its key masks the fault.");
    nodes.captureServed("With that follower as leader");
  }

  void frozenReader() {
    OpenRecord old = openAndStopFollower();
    commitAndOverwrite(old);
    raceMarkerOf(old);
    returnAsLeader();
    List<Long> late = client.write(1);
    timeline.addFinding(
        nodes.within(Script.LONG_FAULT, () -> nodes.serves(first, late))
            ? "That follower serves later writes."
            : "That follower takes the transaction for open, and serves nothing after it. The records are in its files.");
    nodes.captureServed("With that follower as leader");
  }

  private OpenRecord openAndStopFollower() {
    OpenRecord open = client.open("K");
    nodes.await(
        "the follower to have K",
        () -> nodes.storedOf(first, List.of(open.invocation().id())) == 1);
    nodes.stop(first);
    return open;
  }

  /** Kafka writes the marker after it has answered, and a write could get in before it. */
  private void commitAndOverwrite(OpenRecord open) {
    client.commit(open);
    nodes.await("the leader to have the marker", () -> serves(leader, open));
    client.put("K");
  }

  private void raceMarkerOf(OpenRecord ended) {
    compactWithoutFollower(
        "marker",
        () ->
            nodes.hasCleanedTransactionAt(leader, ended.offset())
                && nodes.hasCleanedTransactionAt(second, ended.offset()));
  }

  /** Kafka cleans a segment only once later records have closed it. */
  private void compactWithoutFollower(String what, Callable<Boolean> isPurged) {
    Callable<Boolean> writeAndLook = () -> client.write(1).size() == 1 && isPurged.call();
    if (!nodes.within(Script.LONG_FAULT, writeAndLook)) {
      if (nodes.viewOf(leader).holdingCompaction().contains(first)) {
        timeline.addFinding("Compaction waited for the follower, and named it.");
        return;
      }
      nodes.await("compaction to run, since nothing holds it", writeAndLook);
    }
    timeline.addFinding("The " + what + " was purged while the follower was away.");
  }

  private void returnAsLeader() {
    nodes.captureServed("While the follower is away");
    nodes.start(first);
    nodes.awaitAllInSync();
    nodes.moveLeadership(first);
  }

  private void awaitCurrent() {
    List<Long> last = client.write(1);
    nodes.await("the new leader to serve a write", () -> nodes.serves(first, last));
  }

  private boolean serves(String node, OpenRecord record) {
    return nodes.serves(node, List.of(record.invocation().id()));
  }

  private boolean hasK(String node) {
    return nodes.served(node).stream().anyMatch(entry -> entry.key().equals("K"));
  }

  private boolean hasValueOfK(String node) {
    return nodes.served(node).stream()
        .anyMatch(entry -> entry.key().equals("K") && !entry.tombstone());
  }
}

package dev.lockstep.lab.compare;

import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.support.LabException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/**
 * The scenarios. Each begins with three replicas in sync and 100 acknowledged records, and ends
 * with a cluster whose copies can be read. None knows which system it runs against.
 */
record Script(
    TrialCluster nodes,
    TrialClient client,
    Timeline timeline,
    String leader,
    String first,
    String second) {
  /** By then nothing more is sent to a paused node, to wait for it in its socket. */
  private static final Duration UNTIL_CUT_OFF = Duration.ofSeconds(2);

  /** Ample for a healthy cluster to acknowledge a write. */
  private static final Duration ACK_TIME = Duration.ofSeconds(1);

  /** Longer than Kafka's 9 s session timeout. */
  static final Duration LONG_FAULT = Duration.ofSeconds(12);

  /** That, and the time to start a node. */
  private static final Duration RECOVERY_TIME = Duration.ofSeconds(20);

  /** Both systems try the first follower before the second when they need a leader. */
  static Script of(TrialCluster nodes, TrialClient client, Timeline timeline, String leader) {
    List<String> followers = Cluster.NODES.stream().filter(node -> !node.equals(leader)).toList();
    return new Script(nodes, client, timeline, leader, followers.get(0), followers.get(1));
  }

  void staleFollower() {
    writePastFirstFollower();
    nodes.captureFiles("As the leader dies");
    nodes.kill(leader);
    nodes.resume(first);

    String elected = nodes.awaitLeaderAmong(first, second);
    timeline.addFinding(
        elected.equals(first)
            ? "The stale follower was elected."
            : "The follower with the longer log was elected.");
    client.drain();
    nodes.awaitInSync(first, second);
  }

  void uncommittedTail() {
    nodes.pause(first);
    nodes.sleep(UNTIL_CUT_OFF);
    nodes.pause(second);
    List<Long> tail = client.send(40);
    nodes.sleep(ACK_TIME);
    client.crash();
    nodes.kill(leader, second);
    long held = nodes.storedOf(leader, tail);
    confirm(held > 0, "the leader had a tail");
    nodes.resume(first);
    nodes.start(second);

    nodes.awaitLeaderAmong(first, second);
    nodes.awaitInSync(first, second);
    client.write(60);
    confirm(nodes.storedOf(first, tail) == 0, "the new leader lacked the tail");
    nodes.captureFiles("Before the old leader returns");
    nodes.start(leader);
    nodes.awaitAllInSync();
    timeline.addFinding(
        "The old leader cut %s of its records; %s of them had been acknowledged."
            .formatted(held - nodes.storedOf(leader, tail), client.acknowledged(tail)));
  }

  void slowFollower() {
    runUnderLoad();
    nodes.pause(first);
    nodes.sleep(LONG_FAULT);
    nodes.awaitInSync(leader, second);
    nodes.captureFiles("With the follower out of sync");
    nodes.resume(first);
    client.awaitServed();
    client.drain();
    nodes.awaitAllInSync();
    measureStall();
  }

  void leaderCrash() {
    confirm(nodes.viewOf(leader).preferredLeader().equals(leader), "the preferred replica led");
    runUnderLoad();
    nodes.kill(leader);
    client.awaitServed();
    nodes.awaitLeaderAmong(first, second);
    nodes.captureFiles("After the failover");
    measureStall();

    nodes.start(leader);
    nodes.awaitAllInSync();
    boolean returned = nodes.within(LONG_FAULT, () -> nodes.viewOf(leader).isLedBy(leader));
    timeline.addFinding(
        returned
            ? "Leadership returned to the preferred replica."
            : "Leadership had not returned %s s after the preferred replica caught up."
                .formatted(LONG_FAULT.toSeconds()));
    client.drain();
  }

  void weakAcks() {
    nodes.pause(first, second);
    nodes.sleep(UNTIL_CUT_OFF);
    List<Long> risky = client.send(100);
    nodes.sleep(ACK_TIME.multipliedBy(2));
    client.crash();
    nodes.captureFiles("As the leader dies");
    timeline.addFinding(
        client.acknowledged(risky) + " of 100 were acknowledged with no follower running.");
    nodes.kill(leader);
    nodes.resume(first, second);

    nodes.awaitLeaderAmong(first, second);
    confirm(
        nodes.storedOf(first, risky) + nodes.storedOf(second, risky) == 0,
        "the followers lacked the records");
    nodes.awaitInSync(first, second);
  }

  void uncleanElection() {
    nodes.stop(first);
    nodes.awaitInSync(leader, second);
    List<Long> missed = client.write(100);
    confirm(nodes.storedOf(first, missed) == 0, "the stopped follower was stale");
    nodes.kill(leader, second);
    nodes.start(first);

    client.startLoad();
    measureAvailability("with the stale replica alone", RECOVERY_TIME);
    client.crash();
    nodes.captureFiles("With the stale replica alone");
    nodes.start(leader, second);
    nodes.awaitAllInSync();
  }

  void powerCutAll() {
    nodes.ageDisks();
    runUnderLoad();
    confirm(nodes.cutPower(leader, first, second), "unsynced writes were lost");
    client.crash();
    nodes.captureFiles("On the disks after the cut");
    nodes.start(leader, first, second);
    nodes.awaitAllInSync();
  }

  void lastReplicaStanding() {
    nodes.ageDisks();
    List<Long> recent = client.write(300);
    nodes.await(
        "both followers to have all",
        () -> nodes.storedOf(first, recent) + nodes.storedOf(second, recent) == 600);
    nodes.kill(first, second);
    nodes.await(
        "the followers to be missed",
        () -> Set.of(leader).containsAll(nodes.viewOf(leader).inSync()));
    confirm(nodes.cutPower(leader), "unsynced writes were lost");
    nodes.captureFiles("On the disks after the cut");

    nodes.start(first, second);
    client.startLoad();
    measureAvailability("with both followers back", RECOVERY_TIME);
    client.crash();
    nodes.start(leader);
    nodes.awaitAllInSync();
  }

  void isolatedLeader() {
    runUnderLoad();
    nodes.isolate(leader);
    nodes.awaitLeaderAmong(first, second);
    nodes.sleep(UNTIL_CUT_OFF);
    timeline.addFinding(
        nodes.viewOf(leader).isLedBy(leader)
            ? "The old leader still claimed to lead after another was elected."
            : "The old leader stepped down.");
    boolean moved = measureAvailability("during the partition", LONG_FAULT);
    nodes.captureFiles("Before the network is repaired");

    nodes.repairNetwork();
    client.awaitServed();
    nodes.awaitAllInSync();
    client.drain();
    // Otherwise the stall would be as long as this script has made the fault.
    if (moved) {
      measureStall();
    }
  }

  void twoNodesDown() {
    nodes.stop(first, second);
    client.startLoad();
    measureAvailability("with one node of three", LONG_FAULT.dividedBy(2));
    nodes.sleep(ACK_TIME);
    client.crash();
    nodes.captureFiles("Before the last node loses its disk");

    nodes.wipe(leader);
    nodes.start(first, second);
    nodes.startEmpty(leader);
    nodes.awaitAllInSync();
  }

  void twoDisksLost() {
    List<Long> late = writePastFirstFollower();
    client.crash();
    nodes.captureFiles("As two disks vanish");
    nodes.wipe(leader, second);
    nodes.resume(first);

    nodes.startEmpty(leader, second);
    client.startLoad();
    if (!measureAvailability("on two new disks, with no operator", RECOVERY_TIME)) {
      nodes.recover();
      measureAvailability("after an operator's recovery", RECOVERY_TIME);
    }
    client.crash();
    nodes.awaitAllInSync();
    confirm(nodes.storedOf(first, late) == 0, "the survivor lacked the last records");
  }

  CompactionScript compaction() {
    return new CompactionScript(nodes, client, timeline, leader, first, second);
  }

  /** Leaves 100 records on two nodes, acknowledged if the system's rule allows it. */
  private List<Long> writePastFirstFollower() {
    nodes.pause(first);
    nodes.sleep(UNTIL_CUT_OFF);
    List<Long> late = client.send(100);
    nodes.await("the other follower to have new records", () -> nodes.storedOf(second, late) > 0);
    nodes.within(ACK_TIME, () -> client.acknowledged(late) == late.size());
    timeline.addFinding(
        client.acknowledged(late) + " of 100 were acknowledged while a follower lacked them.");
    return late;
  }

  private void runUnderLoad() {
    client.startLoad();
    nodes.sleep(Duration.ofSeconds(3));
  }

  private boolean measureAvailability(String when, Duration timeout) {
    boolean served = client.isServedWithin(timeout);
    timeline.addFinding(
        served
            ? "It took writes " + when + "."
            : "It took no write in %s s %s.".formatted(timeout.toSeconds(), when));
    return served;
  }

  private void measureStall() {
    double seconds = timeline.recorder().history().longestStall() / 1000.0;
    timeline.addFinding(String.format(Locale.ROOT, "Writes stalled for %.1f s.", seconds));
  }

  static void confirm(boolean tookEffect, String precondition) {
    if (!tookEffect) {
      throw new LabException(
          "The fault did not take effect: it is not true that " + precondition + ".");
    }
  }
}

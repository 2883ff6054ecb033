package dev.lockstep.lab.compare;

import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.host.LabException;
import dev.lockstep.lab.system.Cluster;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/**
 * The scenarios. Each begins with three replicas in sync and 100 acknowledged records, and ends
 * with a cluster whose copies can be read. None knows which system it runs against.
 */
final class Script {
  /** By then nothing more is sent to a paused node, to wait for it in its socket. */
  private static final Duration UNTIL_CUT_OFF = Duration.ofSeconds(2);

  /** Ample for a healthy cluster to acknowledge a write. */
  private static final Duration MOMENT = Duration.ofSeconds(1);

  /** Longer than Kafka's 9 s session timeout. */
  static final Duration LONG_FAULT = Duration.ofSeconds(12);

  /** That, and the time to start a node. */
  private static final Duration CHANCE_TO_RECOVER = Duration.ofSeconds(20);

  private final Nodes nodes;
  private final Client client;
  private final Timeline timeline;
  private final Recorder recorder;
  private final String leader;

  /** Both systems try this follower before the other when they need a leader. */
  private final String first;

  private final String second;

  Script(Nodes nodes, Client client, Timeline timeline, Recorder recorder, String leader) {
    this.nodes = nodes;
    this.client = client;
    this.timeline = timeline;
    this.recorder = recorder;
    this.leader = leader;
    List<String> followers = Cluster.NODES.stream().filter(node -> !node.equals(leader)).toList();
    first = followers.get(0);
    second = followers.get(1);
  }

  void staleFollower() {
    writePastFirstFollower();
    nodes.drawFiles("As the leader dies");
    nodes.kill(leader);
    nodes.resume(first);

    String elected = nodes.awaitLeaderAmong(first, second);
    timeline.find(
        elected.equals(first)
            ? "The stale follower was elected."
            : "The follower with the longer log was elected.");
    client.drain();
    nodes.awaitInSync(first, second);
  }

  void uncommittedTail() {
    nodes.pause(first);
    nodes.hold(UNTIL_CUT_OFF);
    nodes.pause(second);
    List<Long> tail = client.send(40);
    nodes.hold(MOMENT);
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
    nodes.drawFiles("Before the old leader returns");
    nodes.start(leader);
    nodes.awaitAllInSync();
    timeline.find(
        "The old leader cut %s of its records; %s of them had been acknowledged."
            .formatted(held - nodes.storedOf(leader, tail), client.acknowledged(tail)));
  }

  void slowFollower() {
    runUnderLoad();
    nodes.pause(first);
    nodes.hold(LONG_FAULT);
    nodes.awaitInSync(leader, second);
    nodes.drawFiles("With the follower out of sync");
    nodes.resume(first);
    client.awaitServed();
    client.drain();
    nodes.awaitAllInSync();
    findStall();
  }

  void leaderCrash() {
    confirm(nodes.beliefOf(leader).preferredLeader().equals(leader), "the preferred replica led");
    runUnderLoad();
    nodes.kill(leader);
    client.awaitServed();
    nodes.awaitLeaderAmong(first, second);
    nodes.drawFiles("After the failover");
    findStall();

    nodes.start(leader);
    nodes.awaitAllInSync();
    boolean returned = nodes.within(LONG_FAULT, () -> nodes.beliefOf(leader).isLedBy(leader));
    timeline.find(
        returned
            ? "Leadership returned to the preferred replica."
            : "Leadership had not returned %s s after the preferred replica caught up."
                .formatted(LONG_FAULT.toSeconds()));
    client.drain();
  }

  void weakAcks() {
    nodes.pause(first, second);
    nodes.hold(UNTIL_CUT_OFF);
    List<Long> risky = client.send(100);
    nodes.hold(MOMENT.multipliedBy(2));
    client.crash();
    nodes.drawFiles("As the leader dies");
    timeline.find(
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
    findAvailability("with the stale replica alone", CHANCE_TO_RECOVER);
    client.crash();
    nodes.drawFiles("With the stale replica alone");
    nodes.start(leader, second);
    nodes.awaitAllInSync();
  }

  void powerCutAll() {
    nodes.ageDisks();
    runUnderLoad();
    confirm(nodes.cutPower(leader, first, second), "unsynced writes were lost");
    client.crash();
    nodes.drawFiles("On the disks after the cut");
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
        () -> Set.of(leader).containsAll(nodes.beliefOf(leader).inSync()));
    confirm(nodes.cutPower(leader), "unsynced writes were lost");
    nodes.drawFiles("On the disks after the cut");

    nodes.start(first, second);
    client.startLoad();
    findAvailability("with both followers back", CHANCE_TO_RECOVER);
    client.crash();
    nodes.start(leader);
    nodes.awaitAllInSync();
  }

  void isolatedLeader() {
    runUnderLoad();
    nodes.isolate(leader);
    nodes.awaitLeaderAmong(first, second);
    nodes.hold(UNTIL_CUT_OFF);
    timeline.find(
        nodes.beliefOf(leader).isLedBy(leader)
            ? "The old leader still claimed to lead after another was elected."
            : "The old leader stepped down.");
    boolean moved = findAvailability("during the partition", LONG_FAULT);
    nodes.drawFiles("Before the network is repaired");

    nodes.repairNetwork();
    client.awaitServed();
    nodes.awaitAllInSync();
    client.drain();
    // Otherwise the stall would be as long as this script has made the fault.
    if (moved) {
      findStall();
    }
  }

  void twoNodesDown() {
    nodes.stop(first, second);
    client.startLoad();
    findAvailability("with one node of three", LONG_FAULT.dividedBy(2));
    nodes.hold(MOMENT);
    client.crash();
    nodes.drawFiles("Before the last node loses its disk");

    nodes.wipe(leader);
    nodes.start(first, second);
    nodes.startEmpty(leader);
    nodes.awaitAllInSync();
  }

  void twoDisksLost() {
    List<Long> late = writePastFirstFollower();
    client.crash();
    nodes.drawFiles("As two disks vanish");
    nodes.wipe(leader, second);
    nodes.resume(first);

    nodes.startEmpty(leader, second);
    client.startLoad();
    if (!findAvailability("on two new disks, with no operator", CHANCE_TO_RECOVER)) {
      nodes.recover();
      findAvailability("after an operator's recovery", CHANCE_TO_RECOVER);
    }
    client.crash();
    nodes.awaitAllInSync();
    confirm(nodes.storedOf(first, late) == 0, "the survivor lacked the last records");
  }

  Races races() {
    return new Races(nodes, client, timeline, leader, first, second);
  }

  /** Leaves 100 records on two nodes, acknowledged if the system's rule allows it. */
  private List<Long> writePastFirstFollower() {
    nodes.pause(first);
    nodes.hold(UNTIL_CUT_OFF);
    List<Long> late = client.send(100);
    nodes.await("the other follower to have new records", () -> nodes.storedOf(second, late) > 0);
    nodes.within(MOMENT, () -> client.acknowledged(late) == late.size());
    timeline.find(
        client.acknowledged(late) + " of 100 were acknowledged while a follower lacked them.");
    return late;
  }

  private void runUnderLoad() {
    client.startLoad();
    nodes.hold(Duration.ofSeconds(3));
  }

  private boolean findAvailability(String when, Duration patience) {
    boolean served = client.isServedWithin(patience);
    timeline.find(
        served
            ? "It took writes " + when + "."
            : "It took no write in %s s %s.".formatted(patience.toSeconds(), when));
    return served;
  }

  private void findStall() {
    timeline.find(
        String.format(
            Locale.ROOT, "Writes stalled for %.1f s.", recorder.history().longestStall() / 1000.0));
  }

  static void confirm(boolean tookEffect, String premise) {
    if (!tookEffect) {
      throw new LabException("The fault did not take effect: it was not so that " + premise + ".");
    }
  }
}

package dev.lockstep.lab.chaos;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Maps;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.lab.bank.Bank;
import dev.lockstep.lab.bank.Branch;
import dev.lockstep.lab.check.Checker;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.host.Equipment;
import dev.lockstep.lab.host.Rack;
import dev.lockstep.lab.host.Waiting;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.rig.Rig;
import dev.lockstep.lab.system.LockstepCluster;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.function.Supplier;

/** One run: a seed's faults against real nodes, under load, and then every checker. */
public record Chaos(long seed, Duration duration) {
  /** So that snapshots, purging, reclaiming and scrubbing all happen many times in a short run. */
  private static final ImmutableMap<String, String> TUNING =
      ImmutableMap.of(
          "snapshot-interval", "2MiB", "digest-interval", "5s", "scrub-interval", "20s");

  /** With the first, a node that was away catches up by transfer; with the last, from the log. */
  private static final ImmutableList<String> RAFT_LOG_RETENTION =
      ImmutableList.of("1MiB", "8MiB", "1GiB");

  private static final Duration CLIENT_TIMEOUT = Duration.ofSeconds(3);

  /** A fault that took place, at a time in the history's milliseconds. */
  public record Blow(long at, Fault.Kind kind, String target) {}

  /**
   * What came of it.
   *
   * @param omissions why some kinds of fault were left out
   */
  public record Verdict(
      Chaos run,
      List<String> omissions,
      List<Blow> blows,
      History history,
      Map<Checker, List<String>> violations) {
    public boolean passed() {
      return violations.values().stream().allMatch(List::isEmpty);
    }
  }

  public Map<String, String> nodeSettings() {
    var settings = new TreeMap<>(TUNING);
    settings.put(
        "raft-log-retention",
        RAFT_LOG_RETENTION.get(Math.floorMod(seed, RAFT_LOG_RETENTION.size())));
    return settings;
  }

  public Verdict run(Workspace workspace, java.util.function.Consumer<String> tell) {
    var equipment = EnumSet.noneOf(Equipment.class);
    var omissions = new ArrayList<String>();
    for (Equipment wanted : Equipment.values()) {
      wanted.obstacle(workspace).ifPresentOrElse(omissions::add, () -> equipment.add(wanted));
    }
    omissions.forEach(omission -> tell.accept("Skipped: " + omission));

    var clients = new ArrayList<Lockstep>();
    try (var rack = new Rack(workspace, "lockstep", equipment);
        LockstepCluster cluster =
            LockstepCluster.start(rack, Rig.JVM, nodeSettings(), List.of(Roster.SPARE))) {
      Topics.createIn(cluster);
      Bank.TOPICS.forEach(cluster::create);
      try (Lockstep patient = Lockstep.builder().servers(cluster.servers()).build()) {
        Branch.prepare(patient);
      }
      Supplier<Lockstep> newClient =
          () -> {
            Lockstep client =
                Lockstep.builder().servers(cluster.servers()).timeout(CLIENT_TIMEOUT).build();
            clients.add(client);
            return acquainted(client);
          };
      var recorder = new Recorder(Topics.POLICIES);
      var nemesis = new Nemesis(rack, newClient.get(), recorder);
      var healing = new Healing(workspace, recorder);
      var random = new SplittableRandom(seed);
      try (var watchers = new Watchers(newClient, recorder, random);
          var writers = new Writers(newClient, recorder, random);
          var branch = new Branch(newClient, recorder, random)) {
        healing.awaitWrites();
        torment(new Episodes(seed, equipment), nemesis, healing, tell);
        tell.accept("Healed. Reading every replica.");
        healing.await(
            "the three first nodes to hold everything again", nemesis.roster()::returnToFounders);
        healing.awaitWrites();
        writers.stop();
        branch.closeBooks(healing::await);
        var audit = new Audit(newClient.get(), recorder, healing);
        watchers.finish(audit.settle(), healing);
        Topics.PARTITIONS.forEach(audit::readCopies);
        Bank.partitions().forEach(audit::verifyCopies);
        nemesis.noteCrashes();
      } finally {
        clients.forEach(Lockstep::close);
      }
      History history = recorder.history();
      return new Verdict(
          this,
          omissions,
          nemesis.blows(),
          history,
          Maps.toMap(List.of(Checker.values()), checker -> checker.violations(history)));
    }
  }

  /**
   * On a busy machine a client's first look-ups outlast its short timeout, with no fault to blame.
   */
  private static Lockstep acquainted(Lockstep client) {
    try (Consumer reader = client.consumer().build()) {
      Waiting.until(
          "a new client to find the topics",
          () -> {
            try {
              reader.assign(Topics.PARTITIONS);
              reader.assign(Bank.partitions());
              return true;
            } catch (LockstepException notYet) {
              return false;
            }
          });
    }
    return client;
  }

  private void torment(
      Episodes episodes,
      Nemesis nemesis,
      Healing healing,
      java.util.function.Consumer<String> tell) {
    long endNanos = System.nanoTime() + duration.toNanos();
    while (System.nanoTime() - endNanos < 0 && !healing.isStuck()) {
      Episodes.Episode episode = episodes.next();
      for (Fault fault : episode.faults()) {
        nemesis.inflict(fault).ifPresent(blow -> tell.accept(blow.kind() + ": " + blow.target()));
        Uninterruptibles.sleepUninterruptibly(episode.gap());
      }
      nemesis.heal();
      if (episode.awaitsRecovery()) {
        healing.awaitWrites();
      }
      Uninterruptibles.sleepUninterruptibly(episode.calm());
      nemesis.lookAtMembers();
    }
  }
}

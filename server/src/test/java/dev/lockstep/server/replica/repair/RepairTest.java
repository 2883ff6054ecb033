package dev.lockstep.server.replica.repair;

import static dev.lockstep.api.v1.Finding.FINDING_DAMAGED;
import static dev.lockstep.api.v1.Finding.FINDING_DISPUTED;
import static dev.lockstep.api.v1.Finding.FINDING_DIVERGED;
import static dev.lockstep.api.v1.Finding.FINDING_SOUND;
import static dev.lockstep.api.v1.Finding.FINDING_UNCHECKED;
import static dev.lockstep.api.v1.Reason.REASON_DAMAGED_DATA;
import static dev.lockstep.server.HttpCalls.scrape;
import static dev.lockstep.server.KeyedTopic.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import com.google.common.collect.Maps;
import dev.lockstep.api.v1.Finding;
import dev.lockstep.api.v1.RecoverRequest;
import dev.lockstep.api.v1.Repair;
import dev.lockstep.api.v1.ReplicaCheck;
import dev.lockstep.api.v1.ReplicaStatus;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.PlainCalls;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.config.BackgroundConfig;
import dev.lockstep.server.runtime.config.Tuning;
import dev.lockstep.server.storage.journal.Journals;
import io.grpc.StatusRuntimeException;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Nothing here is scrubbed or compared in the background, unless a test says so. */
class RepairTest {
  private static final Duration NEVER = Duration.ofDays(1);
  private static final Duration OFTEN = Duration.ofMillis(500);

  private final Random random = Journals.seededRandom();
  private final List<String> written = new ArrayList<>();
  private LocalCluster cluster;
  private KeyedTopic topic;

  @AfterEach
  void stop() throws IOException {
    cluster.close();
  }

  @Test
  void aFlippedByteInTheJournalIsRepairedAndNeverRead() throws IOException {
    start(NEVER, NEVER, 20_000);
    String victim = topic.leader();
    cluster.stopAll();
    tamper(victim).flip(valueAt(3), ".segment");

    cluster.startAll();
    topic.moveLeaderTo(victim);

    awaitRepairedWhileNoReaderIsMisled();
  }

  @Test
  void aFinishedRepairLeavesATraceInStatusAndVerify() throws IOException {
    start(NEVER, NEVER, 30);
    long startMs = System.currentTimeMillis();
    String victim = forgeOnLeader(/* withDigests= */ false);
    String damage = topic.verify().get(victim).getDetail();

    awaitRepairedWhileNoReaderIsMisled();

    Map<String, ReplicaCheck> checks = topic.verify();
    assertThat(Maps.filterValues(checks, ReplicaCheck::hasLastRepair)).containsOnlyKeys(victim);
    Repair repair = checks.get(victim).getLastRepair();
    assertThat(repair.getDamage()).isEqualTo(damage);
    assertThat(repair.getMendedAtMs()).isBetween(startMs, System.currentTimeMillis());
    assertThat(topic.status().getReplicasList())
        .filteredOn(ReplicaStatus::hasLastRepair)
        .extracting(ReplicaStatus::getNode, ReplicaStatus::getLastRepair)
        .containsExactly(tuple(victim, repair));
  }

  @Test
  void aFlippedByteInRocksDbIsSalvagedAndRepaired() throws IOException {
    start(NEVER, NEVER, 2000);
    String victim = topic.leader();
    cluster.stopAll();
    tamper(victim).flip(valueAt(30), ".sst");

    cluster.startAll();

    awaitRepairedWhileNoReaderIsMisled();
    eventually()
        .until(
            () -> Files.notExists(cluster.config(victim).dataDirectory().resolve("state.damaged")));
    assertThat(scrape(cluster, victim)).containsEntry("lockstep_replicas", 1.0);
  }

  @Test
  void aNodeThatLosesEveryRowWithOneBlockGetsThemAllBack() throws IOException {
    start(NEVER, NEVER, 30);
    cluster.stopAll();
    for (String victim : List.of("n1", "n2")) {
      tamper(victim).flip(valueAt(3), ".sst");
      tamper(victim).flip(valueAt(3), ".segment");
    }

    cluster.startAll();

    awaitRepairedWhileNoReaderIsMisled();
  }

  @Test
  void twoReplicasDamagedInDifferentPlacesRepairEachOther() throws IOException {
    start(NEVER, NEVER, 20_000);
    cluster.stopAll();
    tamper("n1").flip(valueAt(3), ".segment");
    tamper("n2").flip(valueAt(5), ".segment");

    cluster.start("n1");
    cluster.start("n2");

    for (String node : List.of("n1", "n2")) {
      eventually().ignoreExceptions().until(() -> topic.lines(node).equals(written));
    }
    cluster.startAll();
    awaitRepairedWhileNoReaderIsMisled();
  }

  @Test
  void verifyNamesARecordChangedWithItsChecksumAndNoOneReadsItAfterwards() throws IOException {
    start(NEVER, NEVER, 30);
    String victim = forgeOnLeader(/* withDigests= */ false);

    Map<String, ReplicaCheck> checks = topic.verify();

    assertNamesOnly(victim, FINDING_DAMAGED, checks);
    awaitRepairedWhileNoReaderIsMisled();
  }

  @Test
  void aReplicaThatAgreesWithItselfIsOutvotedEvenAsLeader() throws IOException {
    start(NEVER, NEVER, 30);
    String victim = forgeOnLeader(/* withDigests= */ true);

    Map<String, ReplicaCheck> checks = topic.verify();

    assertNamesOnly(victim, FINDING_DIVERGED, checks);
    awaitRepairedWhileNoReaderIsMisled();
    assertThat(scrape(cluster, victim))
        .containsEntry("lockstep_damage_found_total{kind=outvoted}", 1.0)
        .containsEntry("lockstep_repairs_total", 1.0)
        .containsEntry("lockstep_damaged_replicas", 0.0);
  }

  @Test
  void theScrubAndTheComparisonEachFindAForgeryInTheBackground() throws IOException {
    start(OFTEN, OFTEN, 30);
    for (boolean withDigests : new boolean[] {false, true}) {
      cluster.stopAll();
      tamper("n2").forge(3, "forged", withDigests);
      cluster.startAll();

      topic.awaitOnEveryReplica(written);
      cluster.awaitInSync(topic.name());
    }
  }

  @Test
  void aRoundReadsBackWhatItWillRemoveBeforeAnyReplicaDoes() throws IOException {
    start(NEVER, NEVER, 30);
    forgeOnLeader(/* withDigests= */ false);
    topic.put("k4", "newer");

    topic.compact();

    written.remove(4);
    written.add("60 k4=newer");
    awaitRepairedWhileNoReaderIsMisled();
  }

  @Test
  void withNoMajorityThePartitionStopsAndSaysWhyUntilTheThirdReturns() throws IOException {
    start(NEVER, NEVER, 30);
    cluster.stopAll();
    tamper("n1").forge(3, "forged", /* withDigests= */ true);
    cluster.start("n1");
    cluster.start("n2");
    eventually()
        .ignoreExceptions()
        .until(() -> topic.lines("n1").contains("3 k3=forged") && !topic.leader().isEmpty());

    assertThat(Maps.transformValues(topic.verify(), ReplicaCheck::getFinding))
        .isEqualTo(Map.of("n1", FINDING_DISPUTED, "n2", FINDING_DISPUTED, "n3", FINDING_UNCHECKED));

    eventually()
        .until(
            () ->
                topic.status().getReplicasList().stream()
                        .filter(r -> r.getRepairBlocked().contains("Bring back n3"))
                        .count()
                    == 2);
    assertThat(scrape(cluster, "n2"))
        .containsEntry("lockstep_damage_found_total{kind=disputed}", 1.0)
        .containsEntry("lockstep_damaged_replicas", 1.0)
        .containsEntry("lockstep_blocked_repairs", 1.0);
    assertThat(PlainCalls.refusalOf(() -> topic.lines("")).getReason())
        .isEqualTo(REASON_DAMAGED_DATA);
    assertThat(PlainCalls.refusalOf(() -> topic.put("k", "v")).getReason())
        .isEqualTo(REASON_DAMAGED_DATA);
    cluster.stop("n1");
    cluster.startAll();
    awaitRepairedWhileNoReaderIsMisled();
  }

  @Test
  void damageThatEveryReplicaSharesStaysUntilItIsTrimmed() throws IOException {
    start(NEVER, NEVER, 20_000);
    topic.alter("cleanup.policy", "delete");
    cluster.stopAll();
    for (String node : cluster.names()) {
      tamper(node).flip(valueAt(3), ".segment");
    }
    cluster.startAll();
    eventually()
        .until(
            () ->
                topic.status().getReplicasList().stream()
                    .noneMatch(r -> r.getRepairBlocked().isEmpty()));
    assertThat(topic.verify().values()).extracting(ReplicaCheck::getFirstOffset).containsOnly(3L);

    eventually().ignoreExceptions().until(() -> topic.trim(4) == 4);

    topic.awaitOnEveryReplica(written.subList(4, written.size()));
  }

  @Test
  void aLoneWrongReplicaAndItsCopyDoNotOverwriteTheRightOne() throws IOException {
    start(NEVER, NEVER, 30);
    cluster.stopAll();
    tamper("n1").forge(3, "forged", /* withDigests= */ true);
    tamper("n2").flip(valueAt(3), ".sst");
    cluster.start("n1");
    cluster.start("n2");
    eventually().ignoreExceptions().until(() -> topic.lines("n2").contains("3 k3=forged"));

    cluster.start("n3");

    eventually()
        .ignoreExceptions()
        .until(
            () ->
                topic.status().getReplicasList().stream()
                    .allMatch(replica -> replica.getDamage().contains("no majority says")));
    cluster.wipe("n1");
    cluster.wipe("n2");
    eventually()
        .ignoreExceptions()
        .until(
            () -> {
              String plan = topic.admin().recover(RecoverRequest.getDefaultInstance()).getPlanId();
              topic.admin().recover(RecoverRequest.newBuilder().setPlanId(plan).build());
              return !plan.isEmpty();
            });
    eventually().until(() -> readsRight("n3"));
  }

  private void start(Duration scrubs, Duration comparisons, int valueBytes) {
    Tuning tuning =
        LocalCluster.tuning(
            256 << 20,
            1 << 30,
            new BackgroundConfig(
                comparisons,
                scrubs,
                64 << 20,
                64 << 20,
                8 << 20,
                LocalCluster.NEVER,
                LocalCluster.NEVER));
    cluster = new LocalCluster(3, tuning, name -> Platform.REAL).startAll();
    topic =
        KeyedTopic.create(
            cluster,
            "cleanup.policy",
            "compact",
            "min.compaction.lag.ms",
            valueBytes > 10_000 ? "3600000" : "0");
    for (int i = 0; i < 60; i++) {
      // Random, so that it stands in a table as it is, and nowhere else.
      String value =
          Base64.getEncoder()
              .encodeToString(Journals.randomBytes(random, valueBytes).toByteArray());
      topic.put("k" + i, value);
      written.add(i + " k" + i + "=" + value);
    }
    cluster.awaitInSync(topic.name());
  }

  private String valueAt(int offset) {
    return written.get(offset).split("=", 2)[1].substring(8, 32);
  }

  private Tampering tamper(String node) {
    return new Tampering(cluster.config(node));
  }

  private String forgeOnLeader(boolean withDigests) throws IOException {
    String victim = topic.leader();
    cluster.stop(victim);
    tamper(victim).forge(3, "forged", withDigests);
    cluster.startAll();
    topic.moveLeaderTo(victim);
    assertThat(topic.lines("")).contains("3 k3=forged");
    return victim;
  }

  private void assertNamesOnly(String victim, Finding finding, Map<String, ReplicaCheck> checks) {
    checks.forEach(
        (node, check) ->
            assertThat(check.getFinding())
                .as(node)
                .isEqualTo(node.equals(victim) ? finding : FINDING_SOUND));
    assertThat(3L)
        .isBetween(checks.get(victim).getFirstOffset(), checks.get(victim).getLastOffset());
  }

  /** A read may be refused, but whatever it gives is right. */
  private void awaitRepairedWhileNoReaderIsMisled() {
    var unread = new HashSet<>(cluster.names());
    unread.add("");
    eventually()
        .until(
            () -> {
              unread.removeIf(this::readsRight);
              return unread.isEmpty();
            });
    eventually()
        .ignoreExceptions()
        .until(
            () -> topic.verify().values().stream().allMatch(c -> c.getFinding() == FINDING_SOUND));
    eventually()
        .ignoreExceptions()
        .until(() -> topic.get("k3").orElseThrow().getValue().toStringUtf8().contains(valueAt(3)));
    assertThat(topic.put("after", "repair")).isGreaterThanOrEqualTo(60);
  }

  private boolean readsRight(String replica) {
    try {
      List<String> lines = topic.lines(replica);
      assertThat(lines).as(replica).filteredOn(line -> line.startsWith("3 ")).isSubsetOf(written);
      return lines.equals(written);
    } catch (StatusRuntimeException refused) {
      return false;
    }
  }
}

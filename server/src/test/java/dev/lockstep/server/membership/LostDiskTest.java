package dev.lockstep.server.membership;

import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.fetch;
import static dev.lockstep.server.PlainCalls.readAll;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static dev.lockstep.server.PlainCalls.values;
import static dev.lockstep.server.membership.ClusterWithTopic.TOPIC;
import static dev.lockstep.server.membership.ClusterWithTopic.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.common.base.Splitter;
import dev.lockstep.api.v1.Cursor;
import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.RecoverRequest;
import dev.lockstep.api.v1.RecoverResponse;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Node;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.runtime.config.NodeConfig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LostDiskTest {
  private final ClusterWithTopic fixture = new ClusterWithTopic().withTopic(3, 3);
  private final LocalCluster cluster = fixture.cluster;

  @AfterEach
  void close() throws IOException {
    fixture.close();
  }

  @Test
  void everyDiskCanBeLostInTurnIfEachNodeIsReadyBeforeTheNext() throws IOException {
    for (String node : cluster.names()) {
      cluster.wipe(node);
      eventually().until(() -> fixture.status().getLeaderlessPartitions() == 0);
      fixture.write("without " + node);
      cluster.start(node);
      eventually().until(() -> fixture.isReady(node));
    }

    fixture.awaitReplicas(3, 3, 3);
    fixture.assertNothingLost();
    cluster.stopAll();
    cluster.startAll();
    fixture.assertNothingLost();
  }

  @Test
  void damagedFilesAreSetAsideAndTheNodeIsRefilled() throws IOException {
    cluster.stop("n3");
    Path data = cluster.config("n3").dataDirectory();
    Files.writeString(data.resolve("journal/manifest"), "not a manifest at all");

    cluster.start("n3");

    eventually().until(() -> fixture.isReady("n3"));
    fixture.awaitReplicas(3, 3, 3);
    fixture.assertNothingLost();
    assertThat(data.resolve("damaged-1/journal/manifest")).hasContent("not a manifest at all");
  }

  @Test
  void damagedFilesWithTheOnlyCopyOfAPartitionStayAndItIsNamed() throws IOException {
    cluster.createTopic("single", 1, 1);
    String only = cluster.awaitLeader("single", 0);
    cluster.stop(only);
    Path data = cluster.config(only).dataDirectory();
    Files.writeString(data.resolve("journal/manifest"), "not a manifest at all");

    assertThatThrownBy(() -> cluster.start(only))
        .hasMessageContainingAll("manifest", "only copy", "single", "(1 in all)");
    assertThat(data.resolve("damaged-1")).doesNotExist();
  }

  @Test
  void nodesThatAreAllDamagedKeepTheirFilesInPlace() throws IOException {
    cluster.stopAll();
    List<NodeConfig> configs = cluster.names().stream().map(cluster::config).toList();
    for (NodeConfig config : configs) {
      Files.writeString(config.dataDirectory().resolve("journal/manifest"), "not a manifest");
    }

    var starts =
        configs.stream()
            .map(
                config ->
                    CompletableFuture.runAsync(
                        () -> Node.start(config).close(), task -> Threads.start("start", task)))
            .toList();

    assertThat(starts)
        .allSatisfy(
            start ->
                assertThat(start)
                    .failsWithin(LocalCluster.PATIENCE)
                    .withThrowableThat()
                    .withMessageContaining("manifest"));
    assertThat(configs)
        .allSatisfy(
            config -> assertThat(config.dataDirectory().resolve("damaged-1")).doesNotExist());
  }

  @ParameterizedTest
  @ValueSource(strings = {"n3 n1 n2", "n1 n2 n3", "n1 n3 n2"})
  void theLastCopyWaitsForAnOperatorAndIsThenCopiedBack(String startOrder) throws IOException {
    Cursor cursor = cluster.log("n3").fetch(fetch(TOPIC, 0, 0).build()).getCursor();
    cluster.awaitInSync(TOPIC);
    cluster.wipe("n1");
    cluster.wipe("n2");
    cluster.stop("n3");
    Splitter.on(' ').split(startOrder).forEach(cluster::start);

    var survivor = cluster.admin("n3");
    await()
        .untilAsserted(
            () ->
                assertThat(
                        refusalOf(() -> cluster.log("n3").produce(batch(TOPIC, "refused").build()))
                            .getMessage())
                    .contains("cluster recover"));
    RecoverResponse plan = survivor.recover(RecoverRequest.getDefaultInstance());
    assertThat(plan.getLostNodesList()).containsExactly("n1", "n2");
    assertThat(plan.getMetadata()).isTrue();
    assertThat(plan.getPartitionsList())
        .extracting(RecoverResponse.Partition::getSurvivor)
        .containsExactly("n3", "n3", "n3");

    survivor.recover(RecoverRequest.newBuilder().setPlanId(plan.getPlanId()).build());

    fixture.awaitReplicas(3, 3, 3);
    fixture.write("after");
    fixture.assertNothingLost();
    FetchRequest.Builder resumed = fetch(TOPIC, 0, 1);
    resumed.getPositionBuilder().setCursor(cursor);
    assertThat(refusalOf(() -> cluster.log("n3").fetch(resumed.build())).getReason())
        .isEqualTo(Reason.REASON_RESYNC_REQUIRED);
  }

  @Test
  void nodesThatWereGivenUpAreFencedIfTheyReturn() {
    cluster.awaitInSync(TOPIC);
    cluster.stop("n1");
    cluster.stop("n2");
    var survivor = cluster.admin("n3");
    String planId =
        eventually()
            .until(
                () -> survivor.recover(RecoverRequest.getDefaultInstance()),
                plan -> plan.getLostNodesCount() == 2)
            .getPlanId();
    assertThat(
            refusalOf(
                    () ->
                        survivor.recover(RecoverRequest.newBuilder().setPlanId("another").build()))
                .getMessage())
        .contains("has changed");

    survivor.recover(RecoverRequest.newBuilder().setPlanId(planId).build());
    fixture.awaitReplicas(3);

    // At its start if the survivor answers in time, and otherwise at its first call.
    assertThatThrownBy(() -> cluster.start("n1").terminated().get(60, TimeUnit.SECONDS))
        .hasMessageContaining("removed from its cluster");
    assertThat(values(readAll(cluster.log("n3"), TOPIC, 0, "n3"))).containsExactly("first");
    assertThat(survivor.recover(RecoverRequest.getDefaultInstance()).getPlanId()).isEmpty();
  }
}

package dev.lockstep.server.storage.disk;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.readAll;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static dev.lockstep.server.PlainCalls.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.lockstep.api.v1.DeleteTopicRequest;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.Outcome;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.TrimRequest;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.config.Tuning;
import io.grpc.StatusRuntimeException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FullDiskTest {
  private static final Tuning TUNING = LocalCluster.tuning(4 << 20, 4 << 20);

  @Test
  void aFullFollowerStopsWritesAndNothingElse() throws IOException {
    var full = new AtomicBoolean();
    Disk filling =
        new Disk() {
          @Override
          public long usableBytes(Path directory) {
            return full.get() ? 1 << 20 : Long.MAX_VALUE;
          }
        };
    var platform = new Platform(filling, Platform.REAL.network(), Platform.REAL.clock());
    try (var cluster =
        new LocalCluster(3, TUNING, node -> node.equals("n3") ? platform : Platform.REAL)
            .startAll()) {
      cluster.createTopic("orders", 1, 3);
      var log = cluster.log("n1");
      log.produce(batch("orders", "a", "b").build());

      full.set(true);
      ErrorDetail refusal = produceUntilRefused(cluster, "orders", "more");

      assertThat(refusal.getMessage()).contains("disk of node n3");
      assertThat(values(readAll(log, "orders", 0, "n1"))).startsWith("a", "b");
      var trim = TrimRequest.newBuilder().setTopic("orders").setBeforeOffset(1);
      assertThat(cluster.admin("n1").trim(trim.build()).getStartOffset()).isEqualTo(1);
      full.set(false);
      awaitWrite(cluster, "orders");
    }
  }

  @Test
  @Tag("root")
  void aNodeOnADiskWithNoByteLeftStartsAndCanBeGivenRoom(@TempDir Path scratch) throws IOException {
    Optional<String> missing = LoopImage.missingPrerequisite(scratch);
    assumeTrue(missing.isEmpty(), () -> "Needs root, loop devices and e2fsprogs: " + missing.get());
    try (var image = new LoopImage(scratch, "small");
        var cluster = new LocalCluster(1, TUNING, node -> Platform.REAL)) {
      image.mount();
      Path data = Files.createDirectory(image.mountPoint().resolve("data"));
      Files.createSymbolicLink(cluster.config("n1").dataDirectory(), data);
      Programs.run(
          "fallocate",
          "--length=" + (data.toFile().getUsableSpace() - (160 << 20)),
          data.resolveSibling("other"));
      cluster.startAll().createTopic("bulk", 1, 1);
      cluster.createTopic("orders", 1, 1);
      cluster.log("n1").produce(batch("orders", "kept").build());
      await().atMost(PATIENCE).until(() -> data.resolve("ballast").toFile().length() >= 10 << 20);

      produceUntilRefused(cluster, "bulk", "x".repeat(500_000));
      cluster.stopAll();
      Programs.run("sh", "-c", "! cat /dev/zero >\"$0\"", data.resolveSibling("rest"));
      cluster.startAll();

      assertThat(values(readAll(cluster.log("n1"), "orders", 0, "n1"))).containsExactly("kept");
      assertThat(
              refusalOf(() -> cluster.log("n1").produce(batch("orders", "refused").build()))
                  .getReason())
          .isEqualTo(Reason.REASON_DISK_FULL);
      cluster.admin("n1").deleteTopic(DeleteTopicRequest.newBuilder().setName("bulk").build());
      awaitWrite(cluster, "orders");
    }
  }

  private static ErrorDetail produceUntilRefused(LocalCluster cluster, String topic, String value) {
    ProduceRequest request = batch(topic, value).build();
    ErrorDetail refusal =
        refusalOf(
            () -> IntStream.range(0, 10_000).forEach(i -> cluster.log("n1").produce(request)));
    assertThat(refusal.getReason()).isEqualTo(Reason.REASON_DISK_FULL);
    assertThat(refusal.getOutcome()).isEqualTo(Outcome.OUTCOME_NOT_WRITTEN);
    return refusal;
  }

  private static void awaitWrite(LocalCluster cluster, String topic) {
    await()
        .atMost(PATIENCE)
        .ignoreExceptionsInstanceOf(StatusRuntimeException.class)
        .untilAsserted(() -> cluster.log("n1").produce(batch(topic, "again").build()));
  }
}

package dev.lockstep.lab.limits;

import static dev.lockstep.lab.limits.LimitCluster.VICTIM;

import com.google.common.base.Suppliers;
import dev.lockstep.api.v1.AdminGrpc;
import dev.lockstep.api.v1.TrimRequest;
import dev.lockstep.client.admin.AuditAdmin;
import dev.lockstep.client.admin.AuditEvent;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.lab.support.LabException;
import io.grpc.ManagedChannel;
import io.grpc.StatusRuntimeException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The smallest audit log, whose every day is filled with the longest lines as the clocks go
 * forward.
 */
final class AuditRetentionLimit implements Limit {
  static final int SIZE = 16 << 20;

  private static final int DAYS = 30;
  private static final int DAILY_BYTES = SIZE / 8 * 7 / 34;
  private static final int DAILY_CHANGES = DAILY_BYTES * 3 / 4 / AuditShareLimit.REQUEST_CHARS;

  /** Each takes half of what is left. */
  private static final int CALLERS = 7;

  private static final int FIRST_CALLER = 201;

  private static final String TRIMMED = Sizes.name("trimmed", 249);
  private static final int PARTITIONS = 20;
  private static final int TRIMS = 10 * PARTITIONS;

  private final LimitCluster cluster;
  private final List<ManagedChannel> callers;
  private final Supplier<NumberedRecords> records;
  private int made;

  AuditRetentionLimit(LimitCluster cluster) {
    this.cluster = cluster;
    callers =
        IntStream.range(0, CALLERS)
            .mapToObj(number -> cluster.grpc.connect(VICTIM, FIRST_CALLER + number))
            .toList();
    records =
        Suppliers.memoize(
            () ->
                NumberedRecords.inNew(
                    cluster.client(),
                    NewTopic.named(TRIMMED).withPartitions(PARTITIONS).withReplicas(3),
                    100));
  }

  @Override
  public void reach() {
    cluster.topics.create(AuditShareLimit.TOPIC);
    records.get().append(1);
    for (int day = 0; day <= DAYS; day++) {
      cluster.setClocks(Duration.ofDays(day));
      int before = made;
      cluster.await(
          "the changes of day " + day,
          () -> {
            exceed();
            return made - before >= DAILY_CHANGES - 2;
          });
    }
    for (int sent = 0; sent < TRIMS; sent++) {
      var trim =
          TrimRequest.newBuilder()
              .setTopic(TRIMMED)
              .setPartition(sent % PARTITIONS)
              .setBeforeOffset(0)
              .build();
      var unused =
          cluster.grpc.retried(
              () -> GrpcCalls.once(callers.get(0), AdminGrpc.getTrimMethod(), trim));
    }
    // Reading the log makes it write what waits.
    expectLines();
  }

  @Override
  public void write(int round) {
    records.get().append(1);
  }

  @Override
  public void exceed() {
    callers.forEach(ManagedChannel::resetConnectBackoff);
    callers.forEach(this::changeUntilRefused);
  }

  private void changeUntilRefused(ManagedChannel caller) {
    try {
      for (int sent = 0; sent <= DAILY_CHANGES; sent++) {
        var unused =
            cluster.grpc.retried(
                () ->
                    GrpcCalls.once(
                        caller, AdminGrpc.getAlterTopicMethod(), AuditShareLimit.CHANGE));
        made++;
      }
      throw new LabException("Expected a refusal within the day's share.");
    } catch (StatusRuntimeException refusal) {
      Checks.expectRefusal(() -> String.valueOf(refusal.getMessage()), "midnight UTC");
    }
  }

  private void expectLines() {
    AuditAdmin audit = cluster.admin().audit();
    Checks.expectCount(
        countOf("AlterTopic", audit.changes(VICTIM, Instant.EPOCH)), made, "changes of all days");
    long spilled = countOf("Trim", audit.access(VICTIM, Instant.EPOCH));
    long kept = countOf("Trim", audit.changes(VICTIM, Instant.EPOCH));
    Checks.expectCount(kept + spilled, TRIMS, "trims in both logs");
    // A caller gets half of the quarter, and the name is over half of a line.
    Checks.expect(
        kept * TRIMMED.length() < DAILY_BYTES / 8 && kept * TRIMMED.length() > DAILY_BYTES / 16,
        "trims of half the routine quarter with the changes, not " + kept);
  }

  private static long countOf(String action, Stream<AuditEvent> lines) {
    return lines
        .filter(line -> line.action().equals(action) && line.outcome().equals("changed"))
        .count();
  }

  @Override
  public void verify() {
    expectLines();
    records.get().expectAllAt(VICTIM);
  }

  @Override
  public void close() {
    callers.forEach(ManagedChannel::shutdownNow);
  }
}

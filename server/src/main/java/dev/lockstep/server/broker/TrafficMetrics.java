package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;
import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;
import static dev.lockstep.api.v1.Reason.REASON_PERMISSION_DENIED;
import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;
import static dev.lockstep.api.v1.Reason.REASON_UNAUTHENTICATED;
import static io.prometheus.metrics.model.snapshots.Unit.nanosToSeconds;

import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.server.runtime.metrics.Instruments;
import dev.lockstep.server.security.Session;
import io.prometheus.metrics.core.datapoints.CounterDataPoint;
import io.prometheus.metrics.core.datapoints.DistributionDataPoint;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * What clients write and read, counted at the node that they called. Bytes are as they travel, so
 * compressed if the batch is.
 */
public final class TrafficMetrics {
  private final CounterDataPoint recordsIn;
  private final CounterDataPoint bytesIn;
  private final CounterDataPoint recordsOut;
  private final CounterDataPoint bytesOut;
  private final CounterDataPoint backlogPauses;
  private final CounterDataPoint auditFailures;
  private final DistributionDataPoint latency;
  private final Map<Reason, CounterDataPoint> failures;
  private final Map<Reason, CounterDataPoint> refusals;

  private final TopicTraffic byTopic = new TopicTraffic();

  public TrafficMetrics(Instruments instruments) {
    recordsIn = instruments.counter("lockstep_produced_records_total", "Records acknowledged.");
    bytesIn =
        instruments.counter("lockstep_produced_bytes_total", "Bytes of records acknowledged.");
    recordsOut = instruments.counter("lockstep_consumed_records_total", "Records sent to readers.");
    bytesOut =
        instruments.counter("lockstep_consumed_bytes_total", "Bytes of records sent to readers.");
    backlogPauses =
        instruments.counter(
            "lockstep_backlog_paused_seconds_total",
            "Time for which readers of backlogs were told to give way to writers.");
    auditFailures =
        instruments.counter(
            "lockstep_audit_failures_total", "Times that the audit log could not be written.");
    latency =
        instruments.seconds(
            "lockstep_produce_seconds", "From the arrival of a batch to its acknowledgement.");
    failures =
        instruments.counters(
            "lockstep_produce_failures_total",
            "Batches answered with an error.",
            "reason",
            EnumSet.complementOf(EnumSet.of(Reason.REASON_UNSPECIFIED, Reason.UNRECOGNIZED)));
    refusals =
        instruments.counters(
            "lockstep_refused_calls_total",
            "Calls refused for who made them, their form or a limit.",
            "reason",
            EnumSet.of(
                REASON_UNAUTHENTICATED,
                REASON_PERMISSION_DENIED,
                REASON_OVERLOADED,
                REASON_TOO_LARGE,
                REASON_INVALID_REQUEST));
  }

  /** For a call that got no further than the checks of its caller, its form and its quota. */
  public void refused(Reason reason) {
    Optional.ofNullable(refusals.get(reason)).ifPresent(CounterDataPoint::inc);
  }

  public void auditFailed() {
    auditFailures.inc();
  }

  void backlogPaused(double seconds) {
    backlogPauses.inc(seconds);
  }

  public TopicTraffic byTopic() {
    return byTopic;
  }

  void acknowledged(Session session, Write write, WriteResult result, long arrivalNanos) {
    if (session.forwarded()) {
      return;
    }
    long nanos = System.nanoTime() - arrivalNanos;
    latency.observe(nanosToSeconds(nanos));
    if (!result.duplicate()) {
      Optional<EncodedBatch> encoded = write.encoded();
      long bytes =
          encoded.isPresent() ? encoded.get().getPayload().size() : sizeOf(write.records());
      recordsIn.inc(write.recordCount());
      bytesIn.inc(bytes);
      byTopic.produced(write.topic(), write.recordCount(), bytes, nanos);
    }
  }

  void failed(Session session, Reason reason) {
    if (!session.forwarded()) {
      Objects.requireNonNullElse(failures.get(reason), failures.get(Reason.REASON_INTERNAL)).inc();
    }
  }

  void sent(Session session, String topic, Page page) {
    if (session.forwarded()) {
      return;
    }
    long records = page.records().size();
    long bytes = sizeOf(page.records());
    for (StoredBatch stored : page.batches()) {
      records += stored.getBatch().getRecordCount();
      bytes += stored.getBatch().getPayload().size();
    }
    recordsOut.inc(records);
    bytesOut.inc(bytes);
    byTopic.consumed(topic, records, bytes);
  }

  /** Protobuf remembers each size, which the call needs anyway. */
  private static long sizeOf(List<Record> records) {
    long bytes = 0;
    for (Record record : records) {
      bytes += record.getSerializedSize();
    }
    return bytes;
  }
}

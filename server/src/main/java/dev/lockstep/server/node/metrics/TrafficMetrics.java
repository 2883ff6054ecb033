package dev.lockstep.server.node.metrics;

import static io.prometheus.metrics.model.snapshots.Unit.nanosToSeconds;

import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.ProduceResponse;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.StoredBatch;
import io.prometheus.metrics.core.datapoints.CounterDataPoint;
import io.prometheus.metrics.core.datapoints.DistributionDataPoint;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** What clients write and read. Bytes are as they travel, so compressed if the batch is. */
final class TrafficMetrics {
  /** A batch that awaits its answer. It holds none of the batch's memory. */
  record Arrival(int records, long bytes, long atNanos) {
    static Arrival of(ProduceRequest batch, long atNanos) {
      return new Arrival(
          batch.getRecordsCount() + batch.getEncoded().getRecordCount(),
          sizeOf(batch.getRecordsList()) + batch.getEncoded().getPayload().size(),
          atNanos);
    }
  }

  private final CounterDataPoint recordsIn;
  private final CounterDataPoint bytesIn;
  private final CounterDataPoint recordsOut;
  private final CounterDataPoint bytesOut;
  private final DistributionDataPoint latency;
  private final Map<Reason, CounterDataPoint> failures;

  TrafficMetrics(Instruments instruments) {
    recordsIn = instruments.counter("lockstep_produced_records_total", "Records acknowledged.");
    bytesIn =
        instruments.counter("lockstep_produced_bytes_total", "Bytes of records acknowledged.");
    recordsOut = instruments.counter("lockstep_consumed_records_total", "Records sent to readers.");
    bytesOut =
        instruments.counter("lockstep_consumed_bytes_total", "Bytes of records sent to readers.");
    latency =
        instruments.seconds(
            "lockstep_produce_seconds", "From the arrival of a batch to its acknowledgement.");
    failures =
        instruments.counters(
            "lockstep_produce_failures_total",
            "Batches answered with an error.",
            "reason",
            EnumSet.complementOf(EnumSet.of(Reason.REASON_UNSPECIFIED, Reason.UNRECOGNIZED)));
  }

  void acknowledged(Arrival batch, ProduceResponse response) {
    latency.observe(nanosToSeconds(System.nanoTime() - batch.atNanos()));
    if (!response.getDuplicate()) {
      recordsIn.inc(batch.records());
      bytesIn.inc(batch.bytes());
    }
  }

  void failed(Reason reason) {
    Objects.requireNonNullElse(failures.get(reason), failures.get(Reason.REASON_INTERNAL)).inc();
  }

  void sent(FetchResponse page) {
    long records = page.getRecordsCount();
    long bytes = sizeOf(page.getRecordsList());
    for (StoredBatch stored : page.getBatchesList()) {
      records += stored.getBatch().getRecordCount();
      bytes += stored.getBatch().getPayload().size();
    }
    recordsOut.inc(records);
    bytesOut.inc(bytes);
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

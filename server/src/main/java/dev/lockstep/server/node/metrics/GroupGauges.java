package dev.lockstep.server.node.metrics;

import com.google.common.base.Ticker;
import dev.lockstep.server.coordinator.ConsumerLag;
import dev.lockstep.server.runtime.concurrent.DutyCycle;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** The groups that this node coordinates. Lag needs other nodes, so it is sampled apart. */
final class GroupGauges implements MultiCollector, AutoCloseable {
  private static final Duration INTERVAL = Duration.ofSeconds(5);

  private final ConsumerLag lags;
  private final int maxSeries;
  private final PeriodicTask sampler = new PeriodicTask("lag-sampler", INTERVAL, this::sample);
  private final DutyCycle sampling = new DutyCycle(Ticker.systemTicker());
  private volatile Map<LagSample.Stall, LagSample.Since> stalls = Map.of();
  private volatile MetricSnapshots snapshots = MetricSnapshots.of();

  GroupGauges(ConsumerLag lags, int maxSeries) {
    this.lags = lags;
    this.maxSeries = maxSeries;
    sampler.start();
  }

  private void sample() {
    if (!sampling.tryBegin()) {
      return;
    }
    var sample = new LagSample(maxSeries, TimeUnit.NANOSECONDS.toMillis(System.nanoTime()), stalls);
    Futures.onDone(
        Futures.attempt(() -> lags.visitLed(sample)).thenApply(visited -> sample.snapshots()),
        (taken, failure) -> {
          snapshots = failure == null ? taken : MetricSnapshots.of();
          if (failure == null) {
            stalls = sample.stalls();
          }
          sampling.end();
        });
  }

  @Override
  public MetricSnapshots collect() {
    return snapshots;
  }

  @Override
  public void close() {
    sampler.close();
  }
}

package dev.lockstep.server.broker.console;

import com.google.common.base.Ticker;
import com.google.common.primitives.Ints;
import dev.lockstep.api.v1.GroupSummary;
import dev.lockstep.internal.console.HistoryRequest;
import dev.lockstep.internal.console.Sample;
import dev.lockstep.internal.console.Samples;
import dev.lockstep.internal.console.Traffic;
import dev.lockstep.internal.peer.GroupsAnswer;
import dev.lockstep.server.broker.LatencyBuckets;
import dev.lockstep.server.broker.TopicTraffic;
import dev.lockstep.server.coordinator.ConsumerLag;
import dev.lockstep.server.runtime.concurrent.DutyCycle;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.PeriodicTask;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;

/**
 * This node's share of the last hour: its clients' traffic, and the lag of the groups it
 * coordinates.
 */
final class HistoryRecorder implements AutoCloseable {
  static final Duration INTERVAL = Duration.ofSeconds(10);
  static final int SAMPLES = 360;

  /** Of topics and of groups, in any sample but the latest. An hour then takes at most 30 MB. */
  private static final int MAX_NAMES = 200;

  private final TopicTraffic traffic;
  private final ConsumerLag lags;
  private final PeriodicTask sampler =
      new PeriodicTask("history-sampler", Duration.ofSeconds(1), this::sampleIfDue);

  private final DutyCycle lagSampling = new DutyCycle(Ticker.systemTicker());
  private final Deque<Sample> samples = new ArrayDeque<>();

  /** With every topic. */
  private volatile Optional<Sample> latest = Optional.empty();

  private long sampledSlot = currentSlot();
  private long sampledAtNanos = System.nanoTime();

  HistoryRecorder(TopicTraffic traffic, ConsumerLag lags) {
    this.traffic = traffic;
    this.lags = lags;
    sampler.start();
  }

  /** By the wall clock, so that the samples of all nodes line up. */
  static long currentSlot() {
    return System.currentTimeMillis() / INTERVAL.toMillis();
  }

  /** With no names, and with the traffic and the lag of what the request asks for. */
  synchronized Samples select(HistoryRequest request) {
    Samples.Builder selected = Samples.newBuilder();
    if (request.getLatest()) {
      latest.ifPresent(sample -> selected.addSamples(sample.toBuilder().clearGroups()));
    } else {
      samples.forEach(sample -> selected.addSamples(narrow(sample, request)));
    }
    return selected.build();
  }

  private static Sample.Builder narrow(Sample sample, HistoryRequest request) {
    Sample.Builder part =
        Sample.newBuilder().setSlot(sample.getSlot()).setDurationMs(sample.getDurationMs());
    if (!request.getTopic().isEmpty()) {
      if (sample.containsTopics(request.getTopic()) || !sample.getLacksTopics()) {
        part.setTraffic(
            sample.getTopicsOrDefault(request.getTopic(), Traffic.getDefaultInstance()));
      }
    } else if (!request.getGroup().isEmpty()) {
      if (sample.containsGroups(request.getGroup())) {
        part.setLag(sample.getGroupsOrThrow(request.getGroup()));
      }
    } else {
      part.setTraffic(sample.getTraffic())
          .setLag(sample.getLag())
          .setLacksLag(sample.getLacksLag());
    }
    return part;
  }

  private void sampleIfDue() {
    long slot = currentSlot();
    if (slot == sampledSlot) {
      return;
    }
    long now = System.nanoTime();
    Map<String, Traffic> topics = traffic.drain();
    Sample.Builder sample =
        Sample.newBuilder()
            .setSlot(slot)
            .setDurationMs(Ints.saturatedCast(Duration.ofNanos(now - sampledAtNanos).toMillis()))
            .setTraffic(sum(topics.values()))
            .putAllTopics(topics);
    sampledSlot = slot;
    sampledAtNanos = now;
    latest = Optional.of(sample.build());
    sample
        .clearTopics()
        .putAllTopics(largest(topics, each -> each.getBytesIn() + each.getBytesOut()))
        .setLacksTopics(topics.size() > MAX_NAMES);
    if (!lagSampling.tryBegin()) {
      add(sample.setLacksLag(true));
      return;
    }
    // Not joined: closing the node waits for this thread.
    Futures.onDone(
        Futures.attempt(lags::ofLed),
        (led, failure) -> {
          lagSampling.end();
          add(failure == null ? withLags(sample, led) : sample.setLacksLag(true));
        });
  }

  private static Sample.Builder withLags(Sample.Builder sample, GroupsAnswer led) {
    var known = new HashMap<String, Long>();
    for (var coordinator : led.getCoordinatorsList()) {
      for (GroupSummary group : coordinator.getGroupsList()) {
        if (group.getUnknownLags() == 0) {
          known.put(group.getName(), group.getLag());
          sample.setLag(sample.getLag() + group.getLag());
        } else {
          sample.setLacksLag(true);
        }
      }
    }
    return sample.putAllGroups(largest(known, Long::longValue));
  }

  private synchronized void add(Sample.Builder sample) {
    samples.addLast(sample.build());
    if (samples.size() > SAMPLES) {
      samples.removeFirst();
    }
  }

  private static <V> Map<String, V> largest(Map<String, V> all, ToLongFunction<V> size) {
    return all.entrySet().stream()
        .sorted(Map.Entry.comparingByValue(Comparator.comparingLong(size).reversed()))
        .limit(MAX_NAMES)
        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  private static Traffic sum(Collection<Traffic> parts) {
    var latencies = new LatencyBuckets();
    parts.forEach(part -> latencies.add(part.getLatenciesList()));
    return Traffic.newBuilder()
        .setRecordsIn(parts.stream().mapToLong(Traffic::getRecordsIn).sum())
        .setBytesIn(parts.stream().mapToLong(Traffic::getBytesIn).sum())
        .setRecordsOut(parts.stream().mapToLong(Traffic::getRecordsOut).sum())
        .setBytesOut(parts.stream().mapToLong(Traffic::getBytesOut).sum())
        .addAllLatencies(latencies.counts())
        .build();
  }

  @Override
  public void close() {
    sampler.close();
  }
}

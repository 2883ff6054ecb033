package dev.lockstep.client.telemetry;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.lockstep.client.consumer.ConsumerObserver;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Outcome;
import dev.lockstep.client.errors.WriteException;
import dev.lockstep.client.producer.Acknowledgement;
import dev.lockstep.client.producer.ProducerObserver;
import dev.lockstep.client.producer.ProducerRecord;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tag;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * Reports to a Micrometer registry, under names that begin with {@code lockstep.}. It needs {@code
 * io.micrometer:micrometer-core}.
 *
 * <p>The first 100 topics and 20 groups have series of their own, and the rest count as {@code
 * (other)}. Clients with one registry must share an instance, or have instances with different
 * tags.
 */
public final class MicrometerMetrics implements Telemetry {
  private static final int MAX_TOPICS = 100;
  private static final int MAX_GROUPS = 20;

  private record Sent(Timer latency, Counter bytes) {}

  private record Received(Counter records, Counter bytes) {}

  /** The open consumers with one value of the group's tag, and their counters by topic. */
  private record Group(
      Tags tags, Set<ConsumerObserver.Subject> consumers, Map<String, Received> received) {}

  private final MeterRegistry registry;
  private final Tags tags;
  private final BoundedNames topicNames = new BoundedNames(MAX_TOPICS);
  private final BoundedNames groupNames = new BoundedNames(MAX_GROUPS);
  private final Set<ProducerObserver.Subject> producers = ConcurrentHashMap.newKeySet();
  private final Map<String, Sent> sent = new ConcurrentHashMap<>();
  private final Map<String, Group> groups = new ConcurrentHashMap<>();

  private MicrometerMetrics(MeterRegistry registry, Tags tags) {
    this.registry = registry;
    this.tags = tags;
    sum("lockstep.producer.buffered", tags, producers, ProducerObserver.Subject::bufferedBytes)
        .description("What unacknowledged records take of the producers' buffers")
        .baseUnit("bytes")
        .register(registry);
  }

  /** Every meter gets the tags. */
  public static MicrometerMetrics of(MeterRegistry registry, Tag... tags) {
    return new MicrometerMetrics(registry, Tags.of(tags));
  }

  private static <S> Gauge.Builder<Set<S>> sum(
      String name, Tags tags, Set<S> open, ToLongFunction<S> value) {
    return Gauge.builder(name, open, all -> (double) all.stream().mapToLong(value).sum())
        .tags(tags)
        .strongReference(true);
  }

  private Counter counter(String name, Tags of, String description) {
    return Counter.builder(name).tags(of).description(description).register(registry);
  }

  private static int sizeOf(byte @Nullable [] key, byte @Nullable [] value) {
    return (key == null ? 0 : key.length) + (value == null ? 0 : value.length);
  }

  @Override
  public void producerOpened(ProducerObserver.Subject producer) {
    producers.add(producer);
  }

  @Override
  public Send sending(ProducerRecord record) {
    long began = System.nanoTime();
    return new Send() {
      @Override
      public ProducerRecord record() {
        return record;
      }

      @Override
      public void ended(@Nullable Acknowledgement acknowledgement, @Nullable Throwable failure) {
        if (failure != null) {
          countFailed(failure);
          return;
        }
        Sent meters = sentTo(record.topic());
        meters.latency().record(System.nanoTime() - began, NANOSECONDS);
        meters.bytes().increment(sizeOf(record.key(), record.value()));
      }
    };
  }

  private Sent sentTo(String topic) {
    return sent.computeIfAbsent(
        topicNames.tagFor(topic),
        tag ->
            new Sent(
                Timer.builder("lockstep.producer.send")
                    .tags(tags.and("topic", tag))
                    .description("Records that were stored, from the send to the acknowledgement")
                    .register(registry),
                counter(
                    "lockstep.producer.bytes",
                    tags.and("topic", tag),
                    "The keys and values of the records that were stored")));
  }

  /** Without the topic, whose name may be the very mistake. */
  private void countFailed(Throwable failure) {
    Outcome outcome =
        failure instanceof WriteException write ? write.outcome() : Outcome.NOT_WRITTEN;
    Tags of = tags.and("reason", ErrorType.of(failure), "outcome", outcome.name());
    counter("lockstep.producer.failures", of, "Records that failed").increment();
  }

  @Override
  public void producerClosed(ProducerObserver.Subject producer) {
    producers.remove(producer);
  }

  private Group groupOf(ConsumerObserver.Subject consumer) {
    return groups.computeIfAbsent(
        consumer.group().map(groupNames::tagFor).orElse(""), this::newGroup);
  }

  private Group newGroup(String tag) {
    Tags of = tags.and("group", tag.isEmpty() ? "(none)" : tag);
    Set<ConsumerObserver.Subject> open = ConcurrentHashMap.newKeySet();
    sum("lockstep.consumer.partitions", of, open, ConsumerObserver.Subject::partitions)
        .description("Partitions that are assigned")
        .register(registry);
    sum("lockstep.consumer.paused", of, open, ConsumerObserver.Subject::pausedPartitions)
        .description("Partitions that are paused")
        .register(registry);
    sum("lockstep.consumer.lag", of, open, ConsumerObserver.Subject::lag)
        .description("Offsets up to the ends that came with the last records")
        .register(registry);
    return new Group(of, open, new ConcurrentHashMap<>());
  }

  @Override
  public void consumerOpened(ConsumerObserver.Subject consumer) {
    groupOf(consumer).consumers().add(consumer);
  }

  /** Counts each run of one topic's records at once. */
  @Override
  public void polled(ConsumerObserver.Subject consumer, List<ConsumerRecord> records, long nanos) {
    Group group = groupOf(consumer);
    int next = 0;
    while (next < records.size()) {
      int first = next;
      String topic = records.get(first).topic();
      long bytes = 0;
      for (; next < records.size() && records.get(next).topic().equals(topic); next++) {
        bytes += sizeOf(records.get(next).key(), records.get(next).value());
      }
      Received meters = receivedBy(group, topic);
      meters.records().increment(next - first);
      meters.bytes().increment((double) bytes);
    }
  }

  private Received receivedBy(Group group, String topic) {
    return group
        .received()
        .computeIfAbsent(
            topicNames.tagFor(topic),
            tag -> {
              Tags of = group.tags().and("topic", tag);
              return new Received(
                  counter("lockstep.consumer.records", of, "Records that polls returned"),
                  counter(
                      "lockstep.consumer.bytes", of, "The keys and values that polls returned"));
            });
  }

  @Override
  public void pollFailed(ConsumerObserver.Subject consumer, LockstepException failure, long nanos) {
    Tags of = groupOf(consumer).tags().and("reason", ErrorType.of(failure));
    counter("lockstep.consumer.failures", of, "Polls that failed").increment();
  }

  @Override
  public void committed(
      ConsumerObserver.Subject consumer, @Nullable LockstepException failure, long nanos) {
    Timer.builder("lockstep.consumer.commit")
        .tags(
            groupOf(consumer).tags().and("result", failure == null ? "OK" : ErrorType.of(failure)))
        .description("Commits of offsets outside transactions")
        .register(registry)
        .record(nanos, NANOSECONDS);
  }

  @Override
  public void consumerClosed(ConsumerObserver.Subject consumer) {
    groupOf(consumer).consumers().remove(consumer);
  }
}

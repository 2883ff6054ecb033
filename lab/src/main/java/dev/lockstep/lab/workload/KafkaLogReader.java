package dev.lockstep.lab.workload;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import dev.lockstep.lab.driver.kafka.KafkaClients;
import dev.lockstep.lab.history.Invocation;
import dev.lockstep.lab.history.PartitionRead;
import dev.lockstep.lab.history.PartitionRead.Scope;
import dev.lockstep.lab.history.ReadRecord;
import dev.lockstep.lab.history.Recorder;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;

/**
 * Kafka's consumer on every partition of the workload, from the beginning. It begins again where
 * retention has passed it. For one thread.
 */
final class KafkaLogReader implements AutoCloseable {
  private static final Duration POLL = Duration.ofMillis(100);

  private final String name;
  private final KafkaConsumer<byte[], byte[]> consumer;
  private final Recorder recorder;
  private final ListMultimap<TopicPartition, ReadRecord> entries = ArrayListMultimap.create();
  private final Map<TopicPartition, Long> starts = new LinkedHashMap<>();

  /** It reads the leaders, unless the rack is that of a replica. */
  KafkaLogReader(String name, KafkaClients kafka, String rack, Recorder recorder) {
    this.name = name;
    this.recorder = recorder;
    var settings = new HashMap<>(KafkaTimeouts.ofConsumer());
    // A reset would hide an offset that is wrongly out of range.
    settings.put("auto.offset.reset", "none");
    settings.put("client.rack", rack);
    consumer = kafka.newConsumer(settings);
    WorkloadTopics.PARTITIONS.forEach(
        p -> starts.put(new TopicPartition(p.topic(), p.partition()), 0L));
    consumer.assign(starts.keySet());
    starts.forEach(consumer::seek);
  }

  void poll() {
    try {
      for (ConsumerRecord<byte[], byte[]> record : consumer.poll(POLL)) {
        Header id = record.headers().lastHeader(Invocation.ID_HEADER);
        entries.put(
            new TopicPartition(record.topic(), record.partition()),
            ReadRecord.of(
                record.offset(), id == null ? null : id.value(), record.key(), record.value()));
      }
    } catch (OffsetOutOfRangeException e) {
      Map<TopicPartition, Long> positions = e.offsetOutOfRangePartitions();
      for (var start : consumer.beginningOffsets(positions.keySet()).entrySet()) {
        if (requireNonNull(positions.get(start.getKey())) >= start.getValue()) {
          throw e;
        }
        beginAt(start.getKey(), start.getValue());
      }
    }
  }

  private void beginAt(TopicPartition partition, long offset) {
    record(partition, Scope.PARTIAL);
    starts.put(partition, offset);
    consumer.seek(partition, offset);
  }

  /**
   * Reads on to the ends, and records each partition with the scope, or as partial if it falls
   * short.
   */
  void finish(
      Map<dev.lockstep.client.records.TopicPartition, Long> ends,
      Scope scope,
      LivenessMonitor liveness) {
    for (TopicPartition partition : starts.keySet()) {
      Long end = ends.get(nativeOf(partition));
      boolean caughtUp =
          end != null
              && liveness.await(
                  name + " to reach the end of " + partition,
                  () -> {
                    poll();
                    return consumer.position(partition) >= end;
                  });
      record(partition, caughtUp ? scope : Scope.PARTIAL);
    }
  }

  private void record(TopicPartition partition, Scope scope) {
    recorder.add(
        new PartitionRead(
            name,
            scope,
            nativeOf(partition),
            requireNonNull(starts.get(partition)),
            entries.removeAll(partition)));
  }

  private static dev.lockstep.client.records.TopicPartition nativeOf(TopicPartition partition) {
    return new dev.lockstep.client.records.TopicPartition(partition.topic(), partition.partition());
  }

  @Override
  public void close() {
    consumer.close(CloseOptions.timeout(Duration.ZERO));
  }
}

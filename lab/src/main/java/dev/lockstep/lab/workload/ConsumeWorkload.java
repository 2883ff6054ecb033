package dev.lockstep.lab.workload;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.Multimap;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.Repair;
import dev.lockstep.client.admin.TopicStatus;
import dev.lockstep.client.consumer.ConsumerBuilder;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.driver.kafka.KafkaClients;
import dev.lockstep.lab.driver.lockstep.PartitionReader;
import dev.lockstep.lab.history.OffsetQuery;
import dev.lockstep.lab.history.PartitionRead.Scope;
import dev.lockstep.lab.history.Recorder;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.function.ObjLongConsumer;
import java.util.function.Supplier;

/** The readers of a run, and those who ask the cluster how far it has come. */
final class ConsumeWorkload implements AutoCloseable {
  private static final Duration QUERY_PAUSE = Duration.ofMillis(700);

  private final WorkerPool workers = new WorkerPool(2 * WorkloadTopics.PARTITIONS.size() + 4);
  private final Multimap<TopicPartition, PartitionReader> readers = ArrayListMultimap.create();
  private final List<KafkaLogReader> kafkaReaders = new ArrayList<>();
  private final Recorder recorder;
  private Optional<KafkaClients> kafka = Optional.empty();

  /** Each partition is followed at its leader, and at one replica whatever becomes of that. */
  ConsumeWorkload(Supplier<Lockstep> clients, Recorder recorder, SplittableRandom random) {
    this.recorder = recorder;
    Lockstep client = clients.get();
    for (TopicPartition partition : WorkloadTopics.PARTITIONS) {
      String node = Cluster.NODES.get(random.nextInt(Cluster.NODES.size()));
      follow("the reader of the leader", client.consumer(), partition);
      follow("the reader of " + node, client.consumer().replica(node), partition);
    }
    Lockstep queryClient = clients.get();
    workers.repeat(
        QUERY_PAUSE,
        () ->
            WorkloadTopics.LOG.forEach(
                p -> ConditionalWriter.queryEndOffset(queryClient, p, recorder)));
    workers.repeat(
        QUERY_PAUSE, () -> WorkloadTopics.POLICIES.keySet().forEach(t -> describe(queryClient, t)));
  }

  void addKafkaClients(KafkaClients clients, SplittableRandom random) {
    kafka = Optional.of(clients);
    String node = Cluster.NODES.get(random.nextInt(Cluster.NODES.size()));
    kafkaReaders.add(
        new KafkaLogReader("Kafka's reader of the leaders", clients, /* rack= */ "", recorder));
    kafkaReaders.add(new KafkaLogReader("Kafka's reader near " + node, clients, node, recorder));
    kafkaReaders.forEach(reader -> workers.repeat(Duration.ofMillis(200), reader::poll));
  }

  private void follow(String name, ConsumerBuilder builder, TopicPartition partition) {
    var reader = new PartitionReader(name, builder, partition, recorder::add);
    readers.put(partition, reader);
    workers.repeat(Duration.ofMillis(200), reader::poll);
  }

  private void describe(Lockstep client, String topic) {
    long askedAt = recorder.now();
    for (TopicStatus.Partition status : client.admin().describeTopic(topic).partitions()) {
      var partition = new TopicPartition(topic, status.partition());
      ObjLongConsumer<OffsetQuery.QueryType> note =
          (type, offset) ->
              recorder.add(new OffsetQuery(type, partition, "", askedAt, recorder.now(), offset));
      status.startOffset().ifPresent(start -> note.accept(OffsetQuery.QueryType.START, start));
      note.accept(OffsetQuery.QueryType.CLEANED, status.compaction().cleanedOffset());
      for (TopicStatus.Replica replica : status.replicas()) {
        replica
            .damage()
            // Abstaining after a torn tail or a rollback is no sign that replicas differ.
            .filter(damage -> !damage.contains("does not vote"))
            .or(() -> replica.lastRepair().map(Repair::damage))
            .ifPresent(damage -> recorder.addDamage(replica.node(), partition, damage));
      }
    }
  }

  /** Lets every reader get to its partition's end, and records what it has read. */
  void finish(Map<TopicPartition, Long> ends, LivenessMonitor liveness) {
    workers.stop(recorder);
    for (TopicPartition partition : readers.keySet()) {
      Long end = ends.get(partition);
      for (PartitionReader reader : readers.get(partition)) {
        String what = "a reader to reach the end of " + partition;
        boolean caughtUp = end != null && liveness.await(what, () -> reader.poll() >= end);
        recorder.add(reader.reading(caughtUp ? Scope.CAUGHT_UP : Scope.PARTIAL));
      }
    }
    // Kafka's protocol cannot tell a reader that it missed a delete, so these may have stale keys.
    kafkaReaders.forEach(reader -> reader.finish(ends, Scope.PARTIAL, liveness));
    kafka.ifPresent(
        clients -> {
          // One that begins now can miss none, and must see what the replicas have.
          try (var fresh =
              new KafkaLogReader("Kafka's last reader", clients, /* rack= */ "", recorder)) {
            fresh.finish(ends, Scope.REPLICA, liveness);
          }
        });
  }

  @Override
  public void close() {
    workers.close();
    readers.values().forEach(PartitionReader::close);
    kafkaReaders.forEach(KafkaLogReader::close);
  }
}

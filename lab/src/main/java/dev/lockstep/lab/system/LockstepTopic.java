package dev.lockstep.lab.system;

import static java.util.Comparator.comparing;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.TopicStatus;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerBuilder;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.producer.TransactionalProducer;
import dev.lockstep.lab.explore.workload.Writer;
import dev.lockstep.lab.host.NodeProcess;
import dev.lockstep.lab.host.Waiting;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A topic in Lockstep. */
record LockstepTopic(Lockstep client, String name, int partitions, List<NodeProcess> nodes)
    implements Topic {
  private static final int BATCH_BYTES = 1 << 20;
  private static final int BUFFER_BYTES = 64 << 20;
  private static final Duration LINGER = Duration.ofMillis(10);
  private static final Duration SHORT_LINGER = Duration.ofMillis(5);
  private static final int FETCH_BYTES = 3 << 20;
  private static final int POLL_RECORDS = 5000;

  static String describe(Goal goal) {
    return switch (goal) {
      case THROUGHPUT ->
          "maxBatchBytes=%s, bufferBytes=%s, linger=%s ms"
              .formatted(BATCH_BYTES, BUFFER_BYTES, LINGER.toMillis());
      case LATENCY -> "linger=%s ms".formatted(SHORT_LINGER.toMillis());
      case ONE_IN_FLIGHT, FAILOVER, TRANSACTIONS -> "Defaults";
    };
  }

  static String describeConsumer() {
    return "fetchBytes=%s, maxPollRecords=%s".formatted(FETCH_BYTES, POLL_RECORDS);
  }

  @Override
  public Writer writer(Goal goal) {
    ProducerBuilder builder = client.producer();
    if (goal == Goal.THROUGHPUT) {
      builder.maxBatchBytes(BATCH_BYTES).bufferBytes(BUFFER_BYTES).linger(LINGER);
    } else if (goal == Goal.LATENCY) {
      builder.linger(SHORT_LINGER);
    }
    Producer producer = builder.build();
    return new Writer() {
      @Override
      public void send(byte @Nullable [] key, byte[] value, Outcome outcome) {
        var unused =
            producer
                .send(ProducerRecord.of(name, key, value))
                .whenComplete((acknowledgement, failure) -> outcome.settled(failure));
      }

      @Override
      public void flush() {
        producer.flush();
      }

      @Override
      public void close() {
        producer.close(Duration.ZERO);
      }
    };
  }

  @Override
  public Committer committer() {
    TransactionalProducer producer = client.producer().buildTransactional(name);
    return new Committer() {
      @Override
      public void commit(List<byte[]> values) {
        producer.begin();
        for (int partition = 0; partition < values.size(); partition++) {
          producer.send(
              ProducerRecord.of(name, null, values.get(partition)).withPartition(partition));
        }
        producer.commit();
      }

      @Override
      public void close() {
        producer.close();
      }
    };
  }

  @Override
  public Reader reader() {
    Consumer consumer =
        client.consumer().fetchBytes(FETCH_BYTES).maxPollRecords(POLL_RECORDS).build();
    consumer.assign(consumer.partitionsOf(name));
    return new Reader() {
      @Override
      public void poll(Duration timeout, Sink sink) {
        for (ConsumerRecord record : consumer.poll(timeout)) {
          byte[] value = record.value();
          sink.accept(record.partition(), value == null ? new byte[0] : value);
        }
      }

      @Override
      public void close() {
        consumer.close();
      }
    };
  }

  @Override
  public List<String> replicasOfFirstPartition() {
    TopicStatus.Partition partition = client.admin().describeTopic(name).partitions().get(0);
    String leader = partition.leader().orElseThrow();
    return partition.replicas().stream()
        .map(TopicStatus.Replica::node)
        .sorted(comparing(node -> !node.equals(leader)))
        .toList();
  }

  @Override
  public void awaitReplicated() {
    awaitEach(replica -> replica.inSync() && replica.lag().orElse(1) == 0);
  }

  @Override
  public void awaitInSync() {
    awaitEach(TopicStatus.Replica::inSync);
  }

  private void awaitEach(Predicate<TopicStatus.Replica> condition) {
    Waiting.until(
        "Lockstep's replicas to be in sync",
        () -> {
          nodes.forEach(NodeProcess::checkAlive);
          return client.admin().describeTopic(name).partitions().stream()
              .flatMap(partition -> partition.replicas().stream())
              .allMatch(condition);
        });
  }

  @Override
  public void holdCompaction() {
    client.admin().alterTopic(name, HOLD, Set.of());
  }

  /** A round takes in everything up to the end. */
  @Override
  public void sealWith(Runnable writeOne) {
    writeOne.run();
  }

  @Override
  public void compactTo(long offset) {
    client.admin().alterTopic(name, RELEASE, Set.of());
    Waiting.until(
        "Lockstep to compact",
        () ->
            client.admin().describeTopic(name).partitions().get(0).compaction().cleanedOffset()
                >= offset);
  }

  @Override
  public void close() {
    client.admin().deleteTopic(name);
  }
}

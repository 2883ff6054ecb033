package dev.lockstep.lab.workload;

import static java.util.Objects.requireNonNull;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.consumer.Isolation;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.driver.kafka.KafkaClients;
import dev.lockstep.lab.driver.lockstep.PartitionReader;
import dev.lockstep.lab.history.BankEvent.Consumed;
import dev.lockstep.lab.history.BankEvent.GroupOffset;
import dev.lockstep.lab.history.BankEvent.Input;
import dev.lockstep.lab.history.BankEvent.StableOffset;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.support.Waiting;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Two consumer groups on a topic of transfers: processors turn them into postings in transactions,
 * and auditors only read them, with automatic commits.
 */
public final class BankWorkload implements AutoCloseable {
  private static final Duration PAUSE = Duration.ofMillis(200);
  private static final int PROCESSOR_COUNT = 3;
  private static final int AUDITOR_COUNT = 2;

  private final Lockstep client;
  private final Recorder recorder;
  private final WorkerPool inputWorker = new WorkerPool(1);
  private final WorkerPool workers = new WorkerPool(PROCESSOR_COUNT + AUDITOR_COUNT + 4);
  private final Producer input;
  private final List<PostingReader> followers = new ArrayList<>();
  private final List<KafkaTransferWriter> kafkaWriters = new ArrayList<>();
  private final List<Runnable> closers = new ArrayList<>();
  private long lastTransfer;
  private volatile boolean faultsOff;

  public BankWorkload(Supplier<Lockstep> clients, Recorder recorder, SplittableRandom random) {
    this.recorder = recorder;
    client = clients.get();
    input = client.producer().build();
    SplittableRandom amounts = random.split();
    inputWorker.repeat(PAUSE.dividedBy(2), () -> sendTransfer(amounts));
    for (int i = 0; i < PROCESSOR_COUNT; i++) {
      var processor =
          new TransferProcessor(
              "processor-" + i, i == 0 ? client : clients.get(), recorder, random.split());
      workers.repeat(PAUSE, () -> processor.step(faultsOff));
      closers.add(processor::close);
    }
    for (int i = 0; i < AUDITOR_COUNT; i++) {
      var member =
          new GroupMember(client.consumer(), BankTopics.AUDITORS, "auditor-" + i, recorder);
      SplittableRandom draws = random.split();
      workers.repeat(PAUSE, () -> audit(member, draws));
      closers.add(member::close);
    }
    follow(new PostingReader("the reader of the leaders", client.consumer()));
    workers.repeat(
        PAUSE.multipliedBy(2),
        () -> List.of(BankTopics.PROCESSORS, BankTopics.AUDITORS).forEach(this::noteOffsets));
  }

  void addKafkaClients(KafkaClients kafka, SplittableRandom random) {
    var writer = new KafkaTransferWriter(kafka, recorder, random.split());
    kafkaWriters.add(writer);
    workers.repeat(PAUSE.multipliedBy(2), writer::step);
    follow(new PostingReader("Kafka's reader of the leaders", kafka));
  }

  private void follow(PostingReader reader) {
    followers.add(reader);
    workers.repeat(PAUSE, reader::poll);
  }

  /** What became of it is found by reading the input in the end. */
  private void sendTransfer(SplittableRandom random) {
    var unused = input.send(BankTopics.transfer(++lastTransfer, random));
  }

  private void audit(GroupMember member, SplittableRandom random) {
    List<ConsumerRecord> transfers = member.poll();
    int draw = faultsOff ? -1 : random.nextInt(200);
    if (draw == 0) {
      member.stall();
    } else if (draw > 0 && draw < 4) {
      // As if its handler had thrown: these must come again.
      member.restart();
      return;
    }
    transfers.forEach(transfer -> recorder.add(new Consumed(BankTopics.idOf(transfer))));
  }

  private void noteOffsets(String group) {
    long from = recorder.now();
    Map<TopicPartition, Long> offsets = client.admin().groups().offsets(group);
    for (TopicPartition partition : BankTopics.partitionsOf(BankTopics.TRANSFERS)) {
      long offset = offsets.getOrDefault(partition, 0L);
      recorder.add(
          new GroupOffset(group, partition, offset, /* fetched= */ true, from, recorder.now()));
    }
  }

  /** Lets both groups consume the input, and then reads what every replica has. */
  public void finish(LivenessMonitor liveness) {
    faultsOff = true;
    inputWorker.stop(recorder);
    input.close();
    var inputEnds = new HashMap<TopicPartition, Long>();
    boolean done =
        liveness.await("both groups to consume the transfers", () -> isConsumed(inputEnds));
    long now = recorder.now();
    kafkaWriters.forEach(
        writer ->
            liveness.await("a Kafka transaction to commit", () -> writer.hasCommittedSince(now)));
    workers.stop(recorder);
    closers.forEach(Runnable::run);
    kafkaWriters.forEach(KafkaTransferWriter::close);
    if (done) {
      liveness.await("the transfers to be read", () -> readInput(inputEnds));
    }
    var stableOffsets = new ArrayList<StableOffset>();
    // If they do not reach the ends, a checker of its own says so.
    Waiting.within(Waiting.TIMEOUT, () -> isStable(stableOffsets));
    stableOffsets.forEach(recorder::add);
    var ends = new HashMap<TopicPartition, Long>();
    stableOffsets.forEach(stable -> ends.put(stable.partition(), stable.endOffset()));
    followers.forEach(follower -> read(follower, ends, liveness));
    for (String node : Cluster.NODES) {
      liveness.await(
          node + " to serve postings",
          () -> read(new PostingReader(node, client.consumer().replica(node)), ends, liveness));
    }
  }

  private boolean isConsumed(Map<TopicPartition, Long> ends) {
    try (Consumer consumer = client.consumer().build()) {
      ends.putAll(consumer.endOffsets(BankTopics.partitionsOf(BankTopics.TRANSFERS)));
    }
    return Stream.of(BankTopics.PROCESSORS, BankTopics.AUDITORS)
        .allMatch(group -> client.admin().groups().offsets(group).equals(ends));
  }

  private boolean readInput(Map<TopicPartition, Long> ends) {
    var ids = new HashSet<Long>();
    try (Consumer consumer = client.consumer().build()) {
      PartitionReader.readToEnds(consumer, ends, record -> ids.add(BankTopics.idOf(record)));
    }
    recorder.add(new Input(ids));
    return true;
  }

  private boolean isStable(List<StableOffset> found) {
    List<TopicPartition> partitions =
        BankTopics.partitionsOf(BankTopics.POSTINGS, BankTopics.LATEST);
    try (Consumer committed = client.consumer().build();
        Consumer all = client.consumer().isolation(Isolation.UNCOMMITTED).build()) {
      Map<TopicPartition, Long> ends = all.endOffsets(partitions);
      Map<TopicPartition, Long> stable = committed.endOffsets(partitions);
      found.clear();
      ends.forEach((p, end) -> found.add(new StableOffset(p, requireNonNull(stable.get(p)), end)));
      return stable.equals(ends);
    }
  }

  private boolean read(
      PostingReader reader, Map<TopicPartition, Long> ends, LivenessMonitor liveness) {
    try (reader) {
      boolean complete =
          liveness.await("a reader to reach the last posting", () -> reader.readTo(ends));
      recorder.add(reader.result(complete));
      return true;
    }
  }

  @Override
  public void close() {
    inputWorker.close();
    workers.close();
    kafkaWriters.forEach(KafkaTransferWriter::close);
  }
}

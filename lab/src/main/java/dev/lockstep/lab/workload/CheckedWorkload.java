package dev.lockstep.lab.workload;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.driver.kafka.KafkaClients;
import dev.lockstep.lab.driver.lockstep.LockstepCluster;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.support.Waiting;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** The topics and clients of a chaos run or an upgrade, and the final reads for the checkers. */
public final class CheckedWorkload implements AutoCloseable {
  private final List<Lockstep> clients = new ArrayList<>();
  private final Lockstep.Builder builder;
  private final Recorder recorder;
  private final LivenessMonitor liveness;
  private final ConsumeWorkload consumers;
  private final ProduceWorkload writers;
  private final BankWorkload bank;
  private final SplittableRandom random;

  /** Creates the topics, and starts the clients, which all come from the builder. */
  public CheckedWorkload(
      Workspace workspace, LockstepCluster cluster, Lockstep.Builder builder, long seed) {
    this.builder = builder;
    WorkloadTopics.createIn(cluster);
    BankTopics.TOPICS.forEach(cluster::create);
    // This creates the coordinators, so that the first fault finds every partition in place.
    cluster.client().producer().buildTransactional("set-up").close();
    recorder = new Recorder(WorkloadTopics.POLICIES);
    liveness = new LivenessMonitor(workspace, recorder);
    random = new SplittableRandom(seed);
    consumers = new ConsumeWorkload(this::newClient, recorder, random);
    writers = new ProduceWorkload(this::newClient, recorder, random);
    bank = new BankWorkload(this::newClient, recorder, random);
  }

  /** From now on Kafka's producers and consumers use the same partitions as the native ones. */
  public void addKafkaClients(KafkaClients kafka) {
    consumers.addKafkaClients(kafka, random);
    writers.addKafkaClients(kafka, random);
    bank.addKafkaClients(kafka, random);
  }

  /** With those of the coordinators. */
  public static List<TopicPartition> partitions() {
    return Stream.concat(WorkloadTopics.PARTITIONS.stream(), BankTopics.partitions().stream())
        .toList();
  }

  /** It is closed with the workload. */
  public Lockstep newClient() {
    Lockstep client = builder.build();
    clients.add(client);
    // On a busy machine a client's first look-ups outlast a short timeout, with no fault to blame.
    try (Consumer reader = client.consumer().build()) {
      Waiting.until(
          "a new client to find the topics",
          () -> {
            reader.assign(partitions());
            return true;
          });
    }
    return client;
  }

  public Recorder recorder() {
    return recorder;
  }

  public LivenessMonitor liveness() {
    return liveness;
  }

  /** Waits until each partition has taken a write, and then compares its replicas' bytes. */
  public void checkReplicas() {
    liveness.awaitWrites();
    partitions().forEach(new FinalReads(newClient(), recorder, liveness)::verifyCopies);
  }

  /** Stops the clients, and reads every replica. */
  public void finish() {
    liveness.awaitWrites();
    writers.awaitKafkaWrites(liveness);
    writers.stop();
    bank.finish(liveness);
    var reads = new FinalReads(newClient(), recorder, liveness);
    consumers.finish(reads.awaitIdle(), liveness);
    WorkloadTopics.PARTITIONS.forEach(reads::readCopies);
    BankTopics.partitions().forEach(reads::verifyCopies);
  }

  @Override
  public void close() {
    bank.close();
    writers.close();
    consumers.close();
    clients.forEach(Lockstep::close);
  }
}

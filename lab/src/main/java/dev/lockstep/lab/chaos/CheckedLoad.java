package dev.lockstep.lab.chaos;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.bank.Bank;
import dev.lockstep.lab.bank.Branch;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.system.LockstepCluster;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.stream.Stream;

/** A chaos run's topics, clients and last audit, for a run that has its own way with the nodes. */
public final class CheckedLoad implements AutoCloseable {
  private final List<Lockstep> clients = new ArrayList<>();
  private final Recorder recorder = new Recorder(Topics.POLICIES);
  private final LockstepCluster cluster;
  private final Healing healing;
  private final Audit audit;
  private final Watchers watchers;
  private final Writers writers;
  private final Branch branch;

  /** Creates the topics, and begins. */
  public CheckedLoad(Workspace workspace, LockstepCluster cluster, SplittableRandom random) {
    this.cluster = cluster;
    Topics.createIn(cluster);
    Bank.TOPICS.forEach(cluster::create);
    Branch.prepare(newClient());
    healing = new Healing(workspace, recorder);
    audit = new Audit(newClient(), recorder, healing);
    watchers = new Watchers(this::newClient, recorder, random);
    writers = new Writers(this::newClient, recorder, random);
    branch = new Branch(this::newClient, recorder, random);
  }

  /** With those of the coordinators. */
  public static List<TopicPartition> partitions() {
    return Stream.concat(Topics.PARTITIONS.stream(), Bank.partitions().stream()).toList();
  }

  /** It is closed with the load. */
  public Lockstep newClient() {
    Lockstep client = Lockstep.builder().servers(cluster.servers()).build();
    clients.add(client);
    return client;
  }

  /** In the history's milliseconds. */
  public long now() {
    return recorder.now();
  }

  /** If the condition does not come true, the history says so. */
  public void await(String what, Callable<Boolean> condition) {
    healing.await(what, condition);
  }

  /** Waits until each partition has taken a write, and then compares its replicas' bytes. */
  public void checkReplicas() {
    healing.awaitWrites();
    partitions().forEach(audit::verifyCopies);
  }

  /** Stops the clients, and reads every replica. */
  public History finish() {
    healing.awaitWrites();
    writers.stop();
    branch.closeBooks(healing::await);
    watchers.finish(audit.settle(), healing);
    Topics.PARTITIONS.forEach(audit::readCopies);
    Bank.partitions().forEach(audit::verifyCopies);
    cluster.nodes().forEach(node -> node.crash().ifPresent(recorder::addCrash));
    return recorder.history();
  }

  @Override
  public void close() {
    branch.close();
    writers.close();
    watchers.close();
    clients.forEach(Lockstep::close);
  }
}

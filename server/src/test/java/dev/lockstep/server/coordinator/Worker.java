package dev.lockstep.server.coordinator;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.consumer.AssignmentListener;
import dev.lockstep.client.consumer.GroupConsumer;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.server.LocalCluster;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.FutureTask;

/** A member on a thread of its own, which notes what it reads and gives up. */
final class Worker implements AssignmentListener {
  final Set<TopicPartition> givenUp = ConcurrentHashMap.newKeySet();

  /** Offsets. Look only after {@link #close}. */
  final ListMultimap<TopicPartition, Long> read = ArrayListMultimap.create();

  private final Set<TopicPartition> held = ConcurrentHashMap.newKeySet();
  private final FutureTask<Void> work;
  private volatile boolean stopping;

  Worker(Lockstep lockstep, String topic) {
    work = new FutureTask<>(() -> run(lockstep, topic), null);
    Thread thread = new Thread(work, "worker");
    thread.setDaemon(true);
    thread.start();
  }

  private void run(Lockstep lockstep, String topic) {
    try (GroupConsumer member =
        lockstep.consumer().sessionTimeout(LocalCluster.PATIENCE).buildInGroup(topic)) {
      member.subscribe(List.of(topic), this);
      while (!stopping) {
        member
            .poll(WithClient.POLL)
            .forEach(record -> read.put(record.topicPartition(), record.offset()));
      }
    }
  }

  Set<TopicPartition> held() {
    return Set.copyOf(held);
  }

  @Override
  public void assigned(Set<TopicPartition> partitions) {
    held.addAll(partitions);
  }

  @Override
  public void revoked(Set<TopicPartition> partitions) {
    lost(partitions);
  }

  @Override
  public void lost(Set<TopicPartition> partitions) {
    held.removeAll(partitions);
    if (!stopping) {
      givenUp.addAll(partitions);
    }
  }

  void close() throws Exception {
    stopping = true;
    work.get();
  }
}

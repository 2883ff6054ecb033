package dev.lockstep.lab.chaos;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.Multimap;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.Repair;
import dev.lockstep.client.admin.TopicStatus;
import dev.lockstep.client.consumer.ConsumerBuilder;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.Answer;
import dev.lockstep.lab.history.Reading;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.load.Crew;
import dev.lockstep.lab.rig.LockstepReader;
import dev.lockstep.lab.system.Cluster;
import java.time.Duration;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.ObjLongConsumer;
import java.util.function.Supplier;

/** The readers of a run, and those who ask the cluster how far it has come. */
final class Watchers implements AutoCloseable {
  private static final Duration QUESTION_PAUSE = Duration.ofMillis(700);

  private final Crew crew = new Crew(2 * Topics.PARTITIONS.size() + 2);
  private final Multimap<TopicPartition, LockstepReader> readers = ArrayListMultimap.create();
  private final Recorder recorder;

  /** Each partition is followed at its leader, and at one replica whatever becomes of that. */
  Watchers(Supplier<Lockstep> clients, Recorder recorder, SplittableRandom random) {
    this.recorder = recorder;
    Lockstep client = clients.get();
    for (TopicPartition partition : Topics.PARTITIONS) {
      String node = Cluster.NODES.get(random.nextInt(Cluster.NODES.size()));
      follow("the reader of the leader", client.consumer(), partition);
      follow("the reader of " + node, client.consumer().replica(node), partition);
    }
    Lockstep asker = clients.get();
    crew.repeat(QUESTION_PAUSE, () -> Topics.LOG.forEach(p -> Racer.askForEnd(asker, p, recorder)));
    crew.repeat(QUESTION_PAUSE, () -> Topics.POLICIES.keySet().forEach(t -> describe(asker, t)));
  }

  private void follow(String name, ConsumerBuilder builder, TopicPartition partition) {
    var reader = new LockstepReader(name, builder, partition, recorder::add);
    readers.put(partition, reader);
    crew.repeat(Duration.ofMillis(200), reader::poll);
  }

  private void describe(Lockstep client, String topic) {
    long askedAt = recorder.now();
    for (TopicStatus.Partition status : client.admin().describeTopic(topic).partitions()) {
      var partition = new TopicPartition(topic, status.partition());
      ObjLongConsumer<Answer.Question> note =
          (question, offset) ->
              recorder.add(new Answer(question, partition, "", askedAt, recorder.now(), offset));
      status.startOffset().ifPresent(start -> note.accept(Answer.Question.START, start));
      note.accept(Answer.Question.CLEANED, status.compaction().cleanedOffset());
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

  /** Lets every reader get to its partition's end, and enters what it has read. */
  void finish(Map<TopicPartition, Long> ends, Healing healing) {
    crew.stop(recorder);
    readers.forEach(
        (partition, reader) -> {
          Long end = ends.get(partition);
          boolean caughtUp =
              end != null
                  && healing.await(
                      "a reader to reach the end of " + partition, () -> reader.poll() >= end);
          recorder.add(reader.reading(caughtUp ? Reading.Kind.CAUGHT_UP : Reading.Kind.PARTIAL));
        });
  }

  @Override
  public void close() {
    crew.close();
    readers.values().forEach(LockstepReader::close);
  }
}

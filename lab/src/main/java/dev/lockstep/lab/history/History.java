package dev.lockstep.lab.history;

import static java.util.Objects.requireNonNull;

import dev.lockstep.client.records.TopicPartition;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * A whole run. Times are milliseconds since it began.
 *
 * @param policies by topic
 * @param writes in the order of their ids
 * @param damage what the cluster itself has reported of its replicas
 * @param crashes nodes and clients that ended without being told to
 */
public record History(
    Map<String, Policy> policies,
    List<Write> writes,
    List<Reading> readings,
    List<Answer> answers,
    List<Outage> outages,
    List<WrongClocks> wrongClocks,
    List<Recovery> recoveries,
    List<String> damage,
    List<String> crashes,
    Books books) {
  /**
   * A time throughout which the node was a member of every group, and could tell no one anything.
   */
  public record Outage(String node, long from, long to) {}

  /** A time in which the clocks of a majority may have been wrong. */
  public record WrongClocks(long from, long to) {}

  /** A wait for something that a cluster without faults must do. */
  public record Recovery(String what, long from, long to, boolean happened) {}

  public Policy policyOf(TopicPartition partition) {
    return requireNonNull(policies.get(partition.topic()), partition.topic());
  }

  public Stream<Write> acknowledged() {
    return writes.stream().filter(Write::isAcknowledged);
  }

  public Stream<Write> acknowledged(TopicPartition partition) {
    return acknowledged().filter(write -> write.partition().equals(partition));
  }

  public Stream<Answer> answers(Answer.Question question) {
    return answers.stream().filter(answer -> answer.question() == question);
  }

  public Stream<Answer> answers(Answer.Question question, TopicPartition partition) {
    return answers(question).filter(answer -> answer.partition().equals(partition));
  }

  /** The partitions that were written to. */
  public Stream<TopicPartition> partitions() {
    return writes.stream().map(Write::partition).distinct();
  }

  public List<Reading> copies(TopicPartition partition) {
    return readings.stream().filter(r -> r.isCopy() && r.partition().equals(partition)).toList();
  }

  /** What the partition has kept: its leader's copy, or with no leader whatever copies are left. */
  public List<Reading> kept(TopicPartition partition) {
    List<Reading> copies = copies(partition);
    List<Reading> leaders = copies.stream().filter(c -> c.kind() == Reading.Kind.LEADER).toList();
    return leaders.isEmpty() ? copies : leaders;
  }

  /** The longest time for which some write was waiting and none was acknowledged. */
  public long longestStall() {
    var acknowledgements = new TreeSet<>(acknowledged().map(Write::settledAt).toList());
    long longest = 0;
    long waitingSince = 0;
    long waitingUntil = -1;
    for (Write write : writes.stream().sorted(Comparator.comparingLong(Write::sentAt)).toList()) {
      if (write.sentAt() > waitingUntil) {
        waitingSince = write.sentAt();
      }
      waitingUntil = Math.max(waitingUntil, write.settledAt());
      Long previous = acknowledgements.lower(write.settledAt());
      long since = Math.max(waitingSince, previous == null ? 0 : previous);
      longest = Math.max(longest, write.settledAt() - since);
    }
    return longest;
  }
}

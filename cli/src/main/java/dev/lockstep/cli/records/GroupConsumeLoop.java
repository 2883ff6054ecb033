package dev.lockstep.cli.records;

import com.google.common.base.Stopwatch;
import dev.lockstep.cli.terminal.GracefulShutdown;
import dev.lockstep.client.consumer.AssignmentListener;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.consumer.GroupConsumer;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.records.TopicPartition;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;

/** Prints a member's share of a topic, and commits only what has been written out. */
final class GroupConsumeLoop implements AssignmentListener {
  private static final Duration POLL_TIMEOUT = Duration.ofMillis(100);
  private static final Duration COMMIT_INTERVAL = Duration.ofSeconds(1);

  /** How long Ctrl-C waits for the last commit and the leave request. */
  private static final Duration GRACE = Duration.ofSeconds(5);

  private final GroupConsumer member;
  private final RecordOutput output;
  private final StartPosition from;

  private final BlockingTransactionNotices notes;

  /** Set from a poll until its records are flushed, so that a failure between commits nothing. */
  private boolean unprinted;

  private volatile boolean stopping;

  GroupConsumeLoop(GroupConsumer member, RecordOutput output, StartPosition from) {
    this.member = member;
    this.output = output;
    this.notes = new BlockingTransactionNotices(output.terminal());
    this.from = from;
  }

  /**
   * Reads until the count is reached, or a signal comes.
   *
   * @param ends if not empty, also until its own partitions are there, or the group's offsets are
   */
  void run(String topic, Map<TopicPartition, Long> ends, BooleanSupplier groupIsDone) {
    try (var shutdown = new GracefulShutdown();
        member) {
      shutdown.onSignal(() -> stopping = true, GRACE);
      member.subscribe(List.of(topic), this);
      Stopwatch sinceCommit = Stopwatch.createStarted();
      while (output.remaining() > 0 && !stopping && !hasReached(ends)) {
        print(member.poll(POLL_TIMEOUT), ends);
        if (ends.isEmpty()) {
          notes.noteLasting(member, member.assignment());
        }
        if (sinceCommit.elapsed().compareTo(COMMIT_INTERVAL) >= 0) {
          commitOwn();
          sinceCommit.reset().start();
          // A member beyond the number of partitions gets none.
          stopping |=
              !ends.isEmpty()
                  && member.isAssignmentComplete()
                  && member.assignment().isEmpty()
                  && groupIsDone.getAsBoolean();
        }
      }
      commitOwn();
    }
  }

  private boolean hasReached(Map<TopicPartition, Long> ends) {
    Set<TopicPartition> own = member.assignment();
    return !ends.isEmpty()
        && member.isAssignmentComplete()
        && !own.isEmpty()
        && own.stream().allMatch(each -> member.position(each) >= ends.getOrDefault(each, 0L));
  }

  private void print(List<ConsumerRecord> records, Map<TopicPartition, Long> ends) {
    unprinted = true;
    var unread = new HashMap<TopicPartition, Long>();
    for (ConsumerRecord record : records) {
      if (output.remaining() > 0
          && (ends.isEmpty() || record.offset() < ends.getOrDefault(record.topicPartition(), 0L))) {
        output.write(record);

      } else {
        unread.putIfAbsent(record.topicPartition(), record.offset());
      }
    }
    output.flush();
    unread.forEach((partition, offset) -> member.seek(member.bookmark(partition).backTo(offset)));
    if (!ends.isEmpty() && !unread.isEmpty()) {
      // Or each poll would fetch the records beyond the end again.
      member.pause(unread.keySet());
    }
    unprinted = false;
  }

  /** What a lost partition's last records were, its next owner prints again. */
  private void commitOwn() {
    // A commit that reports a loss stores nothing, not even for the partitions that are left.
    if (!tryCommit()) {
      boolean unused = tryCommit();
    }
  }

  private boolean tryCommit() {
    try {
      member.commit();
      return true;
    } catch (LockstepException e) {
      if (e.reason() != Reason.NOT_OWNER) {
        throw e;
      }
      return false;
    }
  }

  @Override
  public void assigned(Set<TopicPartition> partitions) {
    List<TopicPartition> fresh =
        partitions.stream().filter(each -> member.bookmark(each).offset().isEmpty()).toList();
    if (from instanceof StartPosition.Offset start && !fresh.isEmpty()) {
      // Before the seek, because a position is committed whether or not it can be read.
      start.checkInRange(member, fresh);
    }
    from.seek(member, fresh);
    if (!fresh.isEmpty()) {
      // At once: after a crash, --from would otherwise count again, from a later moment.
      commitOwn();
    }
  }

  @Override
  public void revoked(Set<TopicPartition> partitions) {
    if (!unprinted) {
      commitOwn();
    }
  }
}

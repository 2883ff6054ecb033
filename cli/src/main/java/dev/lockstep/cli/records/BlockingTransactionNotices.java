package dev.lockstep.cli.records;

import com.google.common.base.Stopwatch;
import dev.lockstep.cli.terminal.Terminal;
import dev.lockstep.client.consumer.BlockingTransaction;
import dev.lockstep.client.consumer.RecordReader;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.wire.UserText;
import java.time.Duration;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;

/** Says on stderr which open transaction a read stops at. */
final class BlockingTransactionNotices {
  /** Most transactions end sooner, and are not worth a line to someone who follows the log. */
  private static final Duration INTERVAL = Duration.ofSeconds(1);

  private final Terminal terminal;
  private final Stopwatch sinceCheck = Stopwatch.createStarted();
  private Map<TopicPartition, BlockingTransaction> seen = Map.of();
  private Map<TopicPartition, BlockingTransaction> seenBefore = Map.of();

  BlockingTransactionNotices(Terminal terminal) {
    this.terminal = terminal;
  }

  static Map<TopicPartition, BlockingTransaction> find(
      RecordReader reader, Collection<TopicPartition> partitions) {
    var found = new LinkedHashMap<TopicPartition, BlockingTransaction>();
    partitions.forEach(
        each -> reader.blockingTransaction(each).ifPresent(open -> found.put(each, open)));
    return found;
  }

  /** Call after each poll. It names a transaction once, at the second check that finds it. */
  void noteLasting(RecordReader reader, Collection<TopicPartition> partitions) {
    if (sinceCheck.elapsed().compareTo(INTERVAL) < 0) {
      return;
    }
    sinceCheck.reset().start();
    Map<TopicPartition, BlockingTransaction> current = find(reader, partitions);
    current.forEach(
        (partition, open) -> {
          if (open.equals(seen.get(partition)) && !open.equals(seenBefore.get(partition))) {
            note(partition, open);
          }
        });
    seenBefore = seen;
    seen = current;
  }

  void note(TopicPartition partition, BlockingTransaction open) {
    String cause =
        open.transactionalId()
            .map(UserText::quote)
            .map("the open transaction %s ends. See `lockstep transaction describe`."::formatted)
            .orElse("an open transaction ends, whose id this caller may not see.");
    terminal.note(
        "The read of %s stops at offset %s until %s"
            .formatted(partition, open.firstOffset(), cause));
  }
}

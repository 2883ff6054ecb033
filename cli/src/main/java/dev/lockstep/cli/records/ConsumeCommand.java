package dev.lockstep.cli.records;

import dev.lockstep.cli.options.ClientCommand;
import dev.lockstep.cli.options.UsageException;
import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.consumer.BlockingTransaction;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerBuilder;
import dev.lockstep.client.consumer.GroupConsumer;
import dev.lockstep.client.consumer.Isolation;
import dev.lockstep.client.errors.OffsetOutOfRangeException;
import dev.lockstep.client.errors.ResyncRequiredException;
import dev.lockstep.client.records.TopicPartition;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Prints the records of a topic. */
@Command(
    name = "consume",
    description = {
      "Print records, and follow the log for more.",
      "Each partition comes in order. Different partitions are interleaved."
    },
    footer = {
      "  lockstep consume orders --until end",
      "  lockstep consume orders --from 15m --format jsonl",
      "  lockstep consume orders --group billing",
      "  lockstep consume orders --partition 2 --from 1000 --count 10 --replica n3"
    })
public final class ConsumeCommand extends ClientCommand implements Runnable {
  enum Until {
    END
  }

  @Parameters(paramLabel = "TOPIC", description = "The topic to read.")
  private String topic = "";

  @Option(names = "--partition", paramLabel = "P", description = "Read only this partition.")
  private @Nullable Integer partition;

  @Option(
      names = "--from",
      paramLabel = "POSITION",
      description =
          "beginning (default), end, an offset, a time such as 2026-01-31T09:00:00Z, or an age"
              + " such as 15m.")
  private StartPosition from = new StartPosition.Beginning();

  @Option(names = "--until", paramLabel = "end", description = "Stop where the log ends now.")
  private @Nullable Until until;

  @Option(names = "--count", paramLabel = "N", description = "Stop after this many records.")
  private long count = Long.MAX_VALUE;

  @Option(
      names = "--replica",
      paramLabel = "NODE",
      description = "Read this node's own copy and no other. By default the leader's is read.")
  private @Nullable String replica;

  @Option(
      names = "--group",
      paramLabel = "NAME",
      description =
          "Join this consumer group, and resume from its committed offsets. --from counts only where it has none.")
  private @Nullable String group;

  @Option(
      names = "--isolation",
      paramLabel = "committed|uncommitted",
      description = "Whether to show open and aborted transactions too. Default: committed.")
  private Isolation isolation = Isolation.COMMITTED;

  @Mixin private FormatOptions formatOptions = new FormatOptions();

  @Override
  public void run() {
    UsageException.check(partition == null || partition >= 0, "Partitions count from 0.");
    UsageException.check(count >= 0, "--count cannot be negative.");
    UsageException.check(replica == null || !replica.isEmpty(), "--replica needs a node's name.");
    UsageException.check(
        group == null || partition == null, "Give --group or --partition, not both.");
    RecordOutput output = output();
    try (Lockstep lockstep = connect();
        Consumer consumer = builder(lockstep).build()) {
      if (group == null) {
        read(lockstep, consumer, output);
      } else {
        readInGroup(lockstep, consumer, group, output);
      }
      output.finish();
    } catch (OffsetOutOfRangeException e) {
      throw group == null
          ? e
          : new CommandFailure(e.getMessage() + " Move the group with `lockstep group reset`.");
    } catch (ResyncRequiredException e) {
      throw new CommandFailure(
          ("The read of %s fell behind at offset %s, and compaction has purged a delete that it had"
                  + " not reached; or an operator has recovered the partition. The output may hold keys that no longer exist: discard it and"
                  + " read from the beginning%s. A longer delete.retention.ms gives readers more time.")
              .formatted(
                  e.partition(),
                  e.offset(),
                  group == null ? "" : ", after `lockstep group reset`"));
    }
  }

  private RecordOutput output() {
    if (!json.isSet()) {
      return new RecordOutput(terminal(), formatOptions.format(), /* isArray= */ false, count);
    }
    UsageException.check(
        until != null || count < Long.MAX_VALUE,
        "--json needs --until end or --count. To follow the log, use --format jsonl.");
    return new RecordOutput(terminal(), formatOptions.json(), /* isArray= */ true, count);
  }

  private ConsumerBuilder builder(Lockstep lockstep) {
    ConsumerBuilder builder = lockstep.consumer().isolation(isolation);
    return replica == null ? builder : builder.replica(replica);
  }

  private void readInGroup(Lockstep lockstep, Consumer consumer, String name, RecordOutput output) {
    List<TopicPartition> partitions = until == null ? List.of() : consumer.partitionsOf(topic);
    consumer.assign(partitions);
    Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
    GroupConsumer member =
        UsageException.unlessRefused(() -> builder(lockstep).commitManually().buildInGroup(name));
    BooleanSupplier groupIsDone =
        () ->
            lockstep.admin().groups().describe(name).partitions().stream()
                .filter(each -> each.partition().topic().equals(topic))
                .allMatch(
                    each ->
                        each.lag().orElse(1) == 0
                            || each.offset().orElse(0) >= ends.getOrDefault(each.partition(), 0L));
    new GroupConsumeLoop(member, output, from).run(topic, ends, groupIsDone);
    if (output.remaining() > 0) {
      BlockingTransactionNotices.find(consumer, partitions)
          .forEach(new BlockingTransactionNotices(terminal())::note);
    }
  }

  private void read(Lockstep lockstep, Consumer consumer, RecordOutput output) {
    var notices = new BlockingTransactionNotices(terminal());
    var loop = new ConsumeLoop(consumer, output, notices);
    List<TopicPartition> partitions =
        partition == null
            ? consumer.partitionsOf(topic)
            : List.of(new TopicPartition(topic, partition));
    consumer.assign(partitions);
    if (from instanceof StartPosition.Offset start && partitions.size() > 1) {
      checkInRange(lockstep, start, partitions);
    }
    from.seek(consumer, partitions);
    if (until != null) {
      if (from instanceof StartPosition.Beginning) {
        // Asked for all partitions at once, and before the ends, which must not lie below them.
        consumer.beginningOffsets(partitions);
      }
      Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
      Map<TopicPartition, BlockingTransaction> blocking =
          BlockingTransactionNotices.find(consumer, partitions);
      loop.readUntil(ends);
      if (output.remaining() > 0) {
        blocking.forEach(notices::note);
      }
    } else {
      loop.follow(partitions, () -> partition == null ? consumer.partitionsOf(topic) : partitions);
    }
  }

  /** Otherwise one partition could fill --count before another has refused the offset. */
  private void checkInRange(
      Lockstep lockstep, StartPosition.Offset start, List<TopicPartition> partitions) {
    List<TopicPartition> checked = replica == null ? partitions : withLeaders(lockstep);
    // An offset beyond an open transaction is valid.
    try (Consumer any = lockstep.consumer().isolation(Isolation.UNCOMMITTED).build()) {
      start.checkInRange(any, checked);
    }
  }

  /** A named replica serves without a leader, and nobody can then tell where its log ends. */
  private List<TopicPartition> withLeaders(Lockstep lockstep) {
    return lockstep.admin().describeTopic(topic).partitions().stream()
        .filter(each -> each.leader().isPresent())
        .map(each -> new TopicPartition(topic, each.partition()))
        .toList();
  }
}

package dev.lockstep.cli.records;

import dev.lockstep.cli.options.ClientCommand;
import dev.lockstep.cli.options.UsageException;
import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerBuilder;
import dev.lockstep.client.consumer.GroupConsumer;
import dev.lockstep.client.consumer.Isolation;
import dev.lockstep.client.errors.OffsetOutOfRangeException;
import dev.lockstep.client.errors.ResyncRequiredException;
import dev.lockstep.client.records.TopicPartition;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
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
      "  lockstep consume orders --last 10 --until end",
      "  lockstep consume orders --from latest",
      "  lockstep consume orders --from 2h --until 1h --format jsonl",
      "  lockstep consume orders --group billing",
      "  lockstep consume orders --partition 2 --from 1000 --count 10 --replica n3"
    })
public final class ConsumeCommand extends ClientCommand implements Runnable {

  @Parameters(paramLabel = "TOPIC", description = "The topic to read.")
  private String topic = "";

  @Option(names = "--partition", paramLabel = "P", description = "Read only this partition.")
  private @Nullable Integer partition;

  @Option(
      names = "--from",
      paramLabel = "POSITION",
      description =
          "earliest (default), latest, an offset, a time such as 2026-01-31T09:00:00Z, or an age such as 15m.")
  private @Nullable StartPosition from;

  @Option(
      names = "--last",
      paramLabel = "N",
      description =
          "Begin with the newest N records of all partitions together, in place of --from.")
  private @Nullable Long last;

  @Option(
      names = "--until",
      paramLabel = "POSITION",
      description =
          "Stop where the log ends now (end or latest), or before an offset, a time or an age.")
  private @Nullable String untilText;

  private @Nullable StopPosition until;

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
    until = untilText == null ? null : StopPosition.parse(untilText);
    checkOptions();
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

  private void checkOptions() {
    UsageException.check(partition == null || partition >= 0, "Partitions count from 0.");
    UsageException.check(count >= 0, "--count cannot be negative.");
    UsageException.check(replica == null || !replica.isEmpty(), "--replica needs a node's name.");
    UsageException.check(
        group == null || partition == null, "Give --group or --partition, not both.");
    UsageException.check(last == null || last >= 0, "--last cannot be negative.");
    UsageException.check(last == null || from == null, "Give --last or --from, not both.");
    UsageException.check(last == null || group == null, "Give --last or --group, not both.");
    UsageException.check(until == null || !until.isBefore(start()), "--until lies before --from.");
    UsageException.check(
        group == null || until == null || until.futureTime().isEmpty(),
        "With --group, --until cannot lie in the future.");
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
    Map<TopicPartition, Long> logEnds = consumer.endOffsets(partitions);
    Map<TopicPartition, Long> ends = stops(lockstep, logEnds);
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
    new GroupConsumeLoop(member, output, start()).run(topic, ends, groupIsDone);
    if (output.remaining() > 0) {
      BlockingTransactionNotices.find(consumer, reachingTheirEnds(ends, logEnds))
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
    start().seek(consumer, partitions);
    Optional<Instant> futureStop = Optional.ofNullable(until).flatMap(StopPosition::futureTime);
    if (until == null || futureStop.isPresent()) {
      if (last != null) {
        seekToLast(lockstep, consumer, consumer.endOffsets(partitions), last);
      }
      if (until == null) {
        loop.follow(
            partitions, () -> partition == null ? consumer.partitionsOf(topic) : partitions);
        return;
      }
    } else if (last == null && start() instanceof StartPosition.Beginning) {
      // Asked for all partitions at once, and before the ends, which must not lie below them.
      consumer.beginningOffsets(partitions);
    }
    List<TopicPartition> unfinished =
        futureStop.map(time -> loop.followUntil(partitions, time)).orElse(partitions);
    Map<TopicPartition, Long> ends = consumer.endOffsets(unfinished);
    Map<TopicPartition, Long> stops = stops(lockstep, ends);
    var blocking = BlockingTransactionNotices.find(consumer, reachingTheirEnds(stops, ends));
    if (last != null && futureStop.isEmpty()) {
      seekToLast(lockstep, consumer, stops, last);
    }
    loop.readUntil(stops, ends);
    if (output.remaining() > 0) {
      blocking.forEach(notices::note);
    }
  }

  private StartPosition start() {
    return from == null ? new StartPosition.Beginning() : from;
  }

  private Map<TopicPartition, Long> stops(Lockstep lockstep, Map<TopicPartition, Long> ends) {
    try (Consumer scout = builder(lockstep).build()) {
      return until == null ? ends : until.offsets(scout, ends);
    }
  }

  /** Only there can an open transaction have cut the read short. */
  private static List<TopicPartition> reachingTheirEnds(
      Map<TopicPartition, Long> stops, Map<TopicPartition, Long> ends) {
    return ends.keySet().stream()
        .filter(each -> Objects.equals(stops.get(each), ends.get(each)))
        .toList();
  }

  private void seekToLast(
      Lockstep lockstep, Consumer consumer, Map<TopicPartition, Long> stops, long records) {
    try (Consumer scout = builder(lockstep).build()) {
      LastRecords.find(scout, stops, records).forEach(consumer::seek);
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

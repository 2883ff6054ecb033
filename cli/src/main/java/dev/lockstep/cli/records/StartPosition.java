package dev.lockstep.cli.records;

import com.google.common.base.Ascii;
import com.google.common.collect.Maps;
import com.google.common.primitives.Longs;
import dev.lockstep.cli.options.Units;
import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.client.consumer.RecordReader;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.wire.UserText;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.TemporalAccessor;
import java.util.List;
import java.util.Map;

/** The value of {@code consume --from} and {@code group reset --to}. */
public sealed interface StartPosition {
  void seek(RecordReader consumer, List<TopicPartition> partitions);

  /** The earliest record. */
  record Beginning() implements StartPosition {
    @Override
    public void seek(RecordReader consumer, List<TopicPartition> partitions) {
      // A newly assigned partition starts there, without having to ask a leader.
    }
  }

  /** After the last record. */
  record End() implements StartPosition {
    @Override
    public void seek(RecordReader consumer, List<TopicPartition> partitions) {
      consumer.seekToEnd(partitions);
    }
  }

  /** The same offset in every partition that is read. */
  record Offset(long offset) implements StartPosition {
    @Override
    public void seek(RecordReader consumer, List<TopicPartition> partitions) {
      partitions.forEach(partition -> consumer.seek(partition, offset));
    }

    void checkInRange(RecordReader reader, List<TopicPartition> partitions) {
      StartPosition.checkInRange(
          reader, Maps.toMap(partitions, any -> offset), "Give another --from.");
    }
  }

  /** The first record stamped at or after a time. */
  record Time(Instant time) implements StartPosition {
    @Override
    public void seek(RecordReader consumer, List<TopicPartition> partitions) {
      consumer.seekToTime(partitions, time);
    }
  }

  /** Fails with the advice unless each offset lies between its partition's start and end. */
  static void checkInRange(RecordReader reader, Map<TopicPartition, Long> offsets, String advice) {
    Map<TopicPartition, Long> starts = reader.beginningOffsets(offsets.keySet());
    Map<TopicPartition, Long> ends = reader.endOffsets(offsets.keySet());
    offsets.forEach(
        (partition, offset) -> {
          long start = starts.getOrDefault(partition, 0L);
          long end = ends.getOrDefault(partition, 0L);
          if (offset < start || offset > end) {
            throw new CommandFailure(
                "Offset %s is outside %s, which runs from %s to %s. %s"
                    .formatted(offset, partition, start, end, advice));
          }
        });
  }

  static StartPosition parse(String text) {
    return parse(text, Instant.now(), ZoneId.systemDefault());
  }

  static StartPosition parse(String text, Instant now, ZoneId localZone) {
    String word = Ascii.toLowerCase(text);
    if (word.equals("beginning") || word.equals("earliest")) {
      return new Beginning();
    }
    if (word.equals("end") || word.equals("latest")) {
      return new End();
    }
    Long offset = Longs.tryParse(text);
    if (offset != null && offset >= 0) {
      return new Offset(offset);
    }
    try {
      boolean isDate = text.matches("\\d{4}-.*");
      Instant time = isDate ? parseTime(text, localZone) : now.minus(Units.duration(text));
      return new Time(time.isBefore(Instant.EPOCH) ? Instant.EPOCH : time);
    } catch (DateTimeException | IllegalArgumentException e) {
      throw new IllegalArgumentException(
          UserText.quote(text)
              + " is not a position. Give earliest or beginning, latest or end, an offset, a time such as"
              + " 2026-01-31T09:00:00Z, or an age such as 15m.",
          e);
    }
  }

  private static Instant parseTime(String text, ZoneId localZone) {
    String iso = text.replace(' ', 'T');
    TemporalAccessor time =
        DateTimeFormatter.ISO_DATE_TIME.parseBest(
            iso.contains("T") ? iso : iso + "T00:00", ZonedDateTime::from, LocalDateTime::from);
    return time instanceof LocalDateTime local
        ? local.atZone(localZone).toInstant()
        : Instant.from(time);
  }
}

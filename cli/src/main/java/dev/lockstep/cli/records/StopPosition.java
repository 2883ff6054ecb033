package dev.lockstep.cli.records;

import com.google.common.collect.Maps;
import dev.lockstep.cli.options.UsageException;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.wire.UserText;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** The value of {@code consume --until}. In each partition, the read stops before it. */
record StopPosition(StartPosition position) {
  static StopPosition parse(String text) {
    StartPosition position;
    try {
      position = StartPosition.parse(text);
    } catch (IllegalArgumentException e) {
      position = new StartPosition.Beginning();
    }
    UsageException.check(
        !(position instanceof StartPosition.Beginning),
        "--until takes end or latest, an offset, a time such as 2026-01-31T09:00:00Z, or an age such as 15m, but got "
            + UserText.quote(text)
            + ".");
    return new StopPosition(position);
  }

  /** The time, if that has yet to come. */
  Optional<Instant> futureTime() {
    return position instanceof StartPosition.Time stop && stop.time().isAfter(Instant.now())
        ? Optional.of(stop.time())
        : Optional.empty();
  }

  boolean isBefore(StartPosition from) {
    if (position instanceof StartPosition.Offset stop
        && from instanceof StartPosition.Offset start) {
      return stop.offset() < start.offset();
    }
    return position instanceof StartPosition.Time stop
        && from instanceof StartPosition.Time start
        && stop.time().isBefore(start.time());
  }

  /**
   * The first offset not to print in each partition, which is at most its end.
   *
   * @param scout a consumer whose assignment and positions may be changed
   */
  Map<TopicPartition, Long> offsets(Consumer scout, Map<TopicPartition, Long> ends) {
    if (position instanceof StartPosition.Offset stop) {
      return Maps.transformValues(ends, end -> Math.min(end, stop.offset()));
    } else if (position instanceof StartPosition.Time stop) {
      scout.assign(ends.keySet());
      scout.seekToTime(ends.keySet(), stop.time());
      var stops = new HashMap<>(ends);
      stops.replaceAll((partition, end) -> Math.min(end, scout.position(partition)));
      return stops;
    }
    return ends;
  }
}

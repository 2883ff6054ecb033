package dev.lockstep.cli.admin;

import dev.lockstep.cli.options.Units;
import dev.lockstep.cli.terminal.ControlCharacters;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.cli.terminal.Table;
import dev.lockstep.client.admin.ClusterStatus;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;

/** Moves as the commands print them. */
final class MoveReports {
  private MoveReports() {}

  /** With a line below it for each that is blocked. */
  static String table(List<ClusterStatus.Move> moves) {
    var table =
        new Table("MOVING", "PARTITION", "FROM", "TO", "COPIED", "SIZE", "RATE", "LEFT", "CAUSE");
    var blocked = new StringJoiner("\n", "\n\n", "").setEmptyValue("");
    for (ClusterStatus.Move move : moves) {
      boolean copies = move.totalBytes() > 0;
      // The rate is that of the last seconds, and so outlasts the copying.
      boolean advances = copies && move.blocked().isEmpty();
      table.addRow(
          move.partition().topic(),
          move.partition().partition(),
          String.join(",", move.from()),
          String.join(",", move.to()),
          copies ? 100 * move.copiedBytes() / move.totalBytes() + "%" : "",
          copies ? Units.showBytes(move.totalBytes()) : "",
          advances && move.bytesPerSecond() > 0 ? rate(move.bytesPerSecond()) : "",
          advances ? move.timeLeft().map(MoveReports::show).orElse("") : "",
          JsonObject.plain(move.cause()) + (move.stopping() ? ",stopping" : ""));
      move.blocked()
          .ifPresent(
              why ->
                  blocked.add(
                      ControlCharacters.escape(
                          "The move of " + move.partition() + " is blocked. " + why)));
    }
    return table.toString() + blocked;
  }

  static String progress(ClusterStatus.Move move) {
    return "Copied %s of %s%s."
        .formatted(
            Units.showBytes(move.copiedBytes()),
            Units.showBytes(move.totalBytes()),
            move.timeLeft()
                .map(
                    left ->
                        ", at %s, with %s left".formatted(rate(move.bytesPerSecond()), show(left)))
                .orElse(""));
  }

  static JsonObject json(ClusterStatus.Move move) {
    return JsonObject.of(move.partition())
        .with("from", move.from())
        .with("to", move.to())
        .with("cause", move.cause())
        .with("copiedBytes", move.copiedBytes())
        .with("totalBytes", move.totalBytes())
        .with("bytesPerSecond", move.bytesPerSecond())
        .with("timeLeftMs", move.timeLeft().map(Duration::toMillis))
        .with("blocked", move.blocked())
        .with("stopping", move.stopping());
  }

  static JsonObject withPause(JsonObject json, Optional<Instant> until) {
    return json.with("balancingPausedUntil", until.map(Instant::toString));
  }

  /** Empty, or a line to append. */
  static String pause(Optional<Instant> until) {
    return until
        .map(
            end ->
                "\nBalancing is paused until %s. End that with: lockstep cluster resume-balancing"
                    .formatted(end.truncatedTo(ChronoUnit.SECONDS)))
        .orElse("");
  }

  static String rate(long bytesPerSecond) {
    return Units.showBytes(bytesPerSecond) + "/s";
  }

  /** In its two largest units, as one column. */
  private static String show(Duration time) {
    if (time.toHours() > 0) {
      return time.toHours() + "h" + time.toMinutesPart() + "m";
    }
    return (time.toMinutes() > 0 ? time.toMinutes() + "m" : "") + time.toSecondsPart() + "s";
  }
}

package dev.lockstep.cli.admin;

import com.google.common.base.Ascii;
import dev.lockstep.cli.options.Units;
import dev.lockstep.cli.options.UsageException;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.ClusterStatus;
import dev.lockstep.client.admin.MoveAdmin;
import dev.lockstep.client.records.TopicPartition;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The subcommands of {@code lockstep cluster} that show and limit all moves. */
final class ClusterMoveCommands {
  private ClusterMoveCommands() {}

  @Command(
      name = "moves",
      description = "List the moves of replicas, with their cause, rate and time left.",
      footer = {"  lockstep cluster moves"})
  static final class ListMoves extends AdminCommand {
    @Override
    Report execute(Admin admin) {
      MoveAdmin.Overview now = admin.moves().list();
      JsonObject json =
          new JsonObject()
              .with("moves", now.moves().stream().map(MoveReports::json).toList())
              .with("totalMoves", now.totalMoves())
              .with("throttleBytesPerSecond", now.throttleBytesPerSecond());
      var notes = new StringBuilder();
      if (now.totalMoves() > now.moves().size()) {
        notes.append(
            "\nThese are the first %s of %s.".formatted(now.moves().size(), now.totalMoves()));
      }
      now.throttleBytesPerSecond()
          .ifPresent(
              rate ->
                  notes
                      .append("\nEach node is throttled to ")
                      .append(MoveReports.rate(rate))
                      .append('.'));
      notes.append(MoveReports.pause(now.balancingPausedUntil()));
      return new Report(
          MoveReports.withPause(json, now.balancingPausedUntil()),
          now.moves().isEmpty()
              ? "Nothing is moving." + notes
              : MoveReports.table(now.moves()) + (notes.isEmpty() ? "" : "\n" + notes));
    }
  }

  @Command(
      name = "cancel-moves",
      description = {
        "Stop every move that was requested, or that balances the nodes.",
        "Cancelling one of the latter also pauses balancing for an hour. Repairs and decommissions go on."
      },
      footer = {"  lockstep cluster cancel-moves"})
  static final class CancelMoves extends AdminCommand {
    @Override
    Report execute(Admin admin) {
      var results = new HashMap<TopicPartition, MoveAdmin.Cancellation.Result>();
      MoveAdmin.Overview now;
      List<TopicPartition> left;
      // A list has only the first thousand, and the balancer may begin more until it is paused.
      do {
        now = admin.moves().list();
        left = inOrder(now.moves()).filter(partition -> !results.containsKey(partition)).toList();
        left.forEach(partition -> results.put(partition, admin.moves().cancel(partition).result()));
      } while (!left.isEmpty());
      int cancelled =
          Collections.frequency(results.values(), MoveAdmin.Cancellation.Result.CANCELLED);
      int tooLate = results.size() - cancelled;
      JsonObject json =
          new JsonObject()
              .with("cancelled", cancelled)
              .with("tooLate", tooLate)
              .with("continuing", now.totalMoves());
      return new Report(
          MoveReports.withPause(json, now.balancingPausedUntil()),
          "Moves cancelled: %s. Too late to cancel: %s. Continuing: %s.%s"
              .formatted(
                  cancelled,
                  tooLate,
                  now.totalMoves(),
                  MoveReports.pause(now.balancingPausedUntil())));
    }

    /**
     * A move without a leader fails the command. It comes after the others, and in the next run
     * after those that have not been tried.
     */
    static Stream<TopicPartition> inOrder(List<ClusterStatus.Move> moves) {
      return moves.stream()
          .filter(move -> move.cause().isCancellable())
          .sorted(
              Comparator.comparing(ClusterStatus.Move::stopping)
                  .thenComparing(move -> move.blocked().isPresent()))
          .map(ClusterStatus.Move::partition);
    }
  }

  @Command(
      name = "throttle",
      description = {
        "Limit how fast each node fetches replicas, also in copies under way.",
        "It takes the place of every node's catch-up-rate until it is turned off, so it slows repairs too."
      },
      footer = {"  lockstep cluster throttle 50MiB", "  lockstep cluster throttle off"})
  static final class Throttle extends AdminCommand {
    @Parameters(paramLabel = "RATE", description = "Bytes a second, at least 256KiB; or off.")
    private String rate = "";

    @Override
    Report execute(Admin admin) {
      if (Ascii.equalsIgnoreCase(rate, "off")) {
        admin.moves().removeThrottle();
        return new Report(
            new JsonObject().with("throttleBytesPerSecond", null),
            "Each node fetches replicas at its own catch-up-rate.");
      }
      long bytes = bytesPerSecond();
      UsageException.check(
          bytes > 0, "RATE must be at least 256KiB. To remove the throttle, give off.");
      admin.moves().throttle(bytes);
      return new Report(
          new JsonObject().with("throttleBytesPerSecond", bytes),
          "Each node fetches replicas at up to %s, for repairs too. Undo it with: lockstep cluster throttle off"
              .formatted(MoveReports.rate(bytes)));
    }

    private long bytesPerSecond() {
      try {
        return Units.bytes(rate.replaceFirst("/s$", ""));
      } catch (IllegalArgumentException e) {
        throw new UsageException("RATE: " + e.getMessage() + " To remove the throttle, give off.");
      }
    }
  }

  @Command(
      name = "pause-balancing",
      description = {
        "Begin no moves that balance the nodes, for a time.",
        "Moves under way go on, and so do repairs, decommissions and `partition move`."
      },
      footer = {"  lockstep cluster pause-balancing --for 8h"})
  static final class PauseBalancing extends AdminCommand {
    @Option(
        names = "--for",
        paramLabel = "DURATION",
        description = "From now, and at most 365d. Default: 1h.")
    private Duration time = Duration.ofHours(1);

    @Override
    Report execute(Admin admin) {
      Optional<Instant> until = admin.moves().pauseBalancing(time);
      return new Report(
          MoveReports.withPause(new JsonObject(), until),
          until.isPresent() ? MoveReports.pause(until).strip() : "Balancing is not paused.");
    }
  }

  @Command(
      name = "resume-balancing",
      description = "End a pause of balancing.",
      footer = {"  lockstep cluster resume-balancing"})
  static final class ResumeBalancing extends AdminCommand {
    @Override
    Report execute(Admin admin) {
      admin.moves().resumeBalancing();
      return new Report(
          MoveReports.withPause(new JsonObject(), Optional.empty()), "Balancing is not paused.");
    }
  }
}

package dev.lockstep.cli.admin;

import com.google.common.base.Stopwatch;
import dev.lockstep.cli.terminal.Progress;
import dev.lockstep.cli.terminal.Terminal;
import dev.lockstep.client.admin.ClusterStatus;
import java.time.Duration;
import java.util.Optional;

/** Shows one move on stderr: as a bar on a terminal, and elsewhere as a line now and then. */
final class MoveProgress implements AutoCloseable {
  private static final Duration LINE_INTERVAL = Duration.ofSeconds(5);

  /** Each move of a leader's replica has a moment without a leader, which is not worth a line. */
  private static final Duration MENTION_BLOCKED_AFTER = Duration.ofSeconds(2);

  private final Terminal terminal;
  private final Stopwatch sinceLine = Stopwatch.createStarted();
  private final Stopwatch sinceUnblocked = Stopwatch.createStarted();
  private Optional<String> mentioned = Optional.empty();
  private Progress bar;
  private long barTotal;
  private long barCopied;

  MoveProgress(Terminal terminal) {
    this.terminal = terminal;
    bar = Progress.hidden(terminal);
  }

  void show(ClusterStatus.Move move) {
    if (move.blocked().isPresent()) {
      mention(move.blocked().get());
      return;
    }
    sinceUnblocked.reset().start();
    mentioned = Optional.empty();
    if (terminal.ttys().contains("stderr")) {
      draw(move);
    } else if (sinceLine.elapsed().compareTo(LINE_INTERVAL) >= 0) {
      sinceLine.reset().start();
      terminal.note(MoveReports.progress(move));
    }
  }

  private void mention(String why) {
    if (sinceUnblocked.elapsed().compareTo(MENTION_BLOCKED_AFTER) > 0
        && !mentioned.equals(Optional.of(why))) {
      close();
      terminal.note("The move is blocked. " + why);
      mentioned = Optional.of(why);
    }
  }

  /** The partition may grow meanwhile, so the bar shows the share that is copied. */
  private void draw(ClusterStatus.Move move) {
    if (move.totalBytes() == 0) {
      return;
    } else if (barTotal == 0) {
      barTotal = move.totalBytes();
      bar = Progress.ofBytes(terminal, "Copying", barTotal);
    }
    long copied = (long) ((double) move.copiedBytes() / move.totalBytes() * barTotal);
    bar.advance(copied - barCopied);
    barCopied = copied;
  }

  @Override
  public void close() {
    bar.close();
    bar = Progress.hidden(terminal);
    barTotal = 0;
    barCopied = 0;
  }
}

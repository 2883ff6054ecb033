package dev.lockstep.cli.terminal;

import me.tongfei.progressbar.DelegatingProgressBarConsumer;
import me.tongfei.progressbar.ProgressBar;
import me.tongfei.progressbar.ProgressBarBuilder;
import me.tongfei.progressbar.ProgressBarStyle;
import org.jspecify.annotations.Nullable;

/**
 * A progress bar on stderr. It appears only on a terminal, only once the work has taken a moment,
 * and leaves nothing behind.
 */
public final class Progress implements AutoCloseable {
  public static final long UNKNOWN_TOTAL = -1;

  private static final int WIDTH = 78;
  private static final int REDRAW_MILLIS = 200;
  private static final long QUIET_NANOS = 700_000_000;
  private static final String ERASE_LINE = "\r" + " ".repeat(WIDTH) + "\r";

  private final Terminal terminal;
  private final long startNanos = System.nanoTime();
  private final @Nullable ProgressBar bar;
  private boolean drawn;
  private boolean closed;

  private Progress(Terminal terminal, @Nullable ProgressBarBuilder builder) {
    this.terminal = terminal;
    bar =
        builder == null || !terminal.isStderrTty()
            ? null
            : builder
                .setStyle(ProgressBarStyle.ASCII)
                .setUpdateIntervalMillis(REDRAW_MILLIS)
                .continuousUpdate()
                .setConsumer(new DelegatingProgressBarConsumer(this::draw, WIDTH))
                .build();
  }

  public static Progress hidden(Terminal terminal) {
    return new Progress(terminal, null);
  }

  public static Progress ofItems(Terminal terminal, String task, long total) {
    return new Progress(terminal, builder(task, total));
  }

  public static Progress ofBytes(Terminal terminal, String task, long total) {
    return new Progress(terminal, builder(task, total).setUnit("KiB", 1024));
  }

  private static ProgressBarBuilder builder(String task, long total) {
    return new ProgressBarBuilder().setTaskName(task).setInitialMax(total);
  }

  public void advance(long amount) {
    if (bar != null) {
      bar.stepBy(amount);
    }
  }

  private synchronized void draw(String line) {
    if (!closed && System.nanoTime() - startNanos > QUIET_NANOS) {
      drawn = true;
      terminal.stderr().print("\r" + line);
    }
  }

  private synchronized void erase() {
    if (drawn && !closed) {
      terminal.stderr().print(ERASE_LINE);
    }
    closed = true;
  }

  @Override
  public void close() {
    erase();
    if (bar != null) {
      bar.close();
    }
  }
}

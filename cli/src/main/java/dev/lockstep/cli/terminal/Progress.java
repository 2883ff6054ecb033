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

  private final long startNanos = System.nanoTime();
  private final @Nullable ProgressBar bar;
  private boolean drawn;
  private boolean closed;

  private Progress(@Nullable ProgressBarBuilder builder) {
    bar =
        builder == null
            ? null
            : builder.setConsumer(new DelegatingProgressBarConsumer(this::draw, WIDTH)).build();
  }

  public static Progress hidden() {
    return new Progress(null);
  }

  public static Progress ofItems(String task, long total) {
    return Terminal.isOnStderr() ? new Progress(builder(task, total)) : hidden();
  }

  public static Progress ofBytes(String task, long total) {
    return Terminal.isOnStderr()
        ? new Progress(builder(task, total).setUnit("KiB", 1024))
        : hidden();
  }

  private static ProgressBarBuilder builder(String task, long total) {
    return new ProgressBarBuilder()
        .setTaskName(task)
        .setInitialMax(total)
        .setStyle(ProgressBarStyle.ASCII)
        .setUpdateIntervalMillis(REDRAW_MILLIS)
        .continuousUpdate();
  }

  public void advance(long amount) {
    if (bar != null) {
      bar.stepBy(amount);
    }
  }

  private synchronized void draw(String line) {
    if (!closed && System.nanoTime() - startNanos > QUIET_NANOS) {
      drawn = true;
      Terminal.draw("\r" + line);
    }
  }

  private synchronized void erase() {
    if (drawn && !closed) {
      Terminal.draw(ERASE_LINE);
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

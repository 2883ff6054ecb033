package dev.lockstep.cli.records;

import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.cli.terminal.OutputClosedException;
import dev.lockstep.client.producer.Acknowledgement;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What {@code --print-acks} prints. It never throws, so that the counts still come out. */
final class AckOutput {
  private final ProduceSummary summary;
  private @Nullable LineOutput out;
  private boolean broken;

  /** Prints nothing if {@code out} is null. */
  AckOutput(@Nullable LineOutput out, ProduceSummary summary) {
    this.summary = summary;
    this.out = out;
  }

  void write(long line, Acknowledgement ack) {
    if (out != null) {
      String place = "\"partition\": " + ack.partition() + ", \"offset\": " + ack.offset();
      print(lines -> lines.write("{\"line\": " + line + ", " + place + "}"));
    }
  }

  void flush() {
    print(LineOutput::flush);
  }

  /** Whether printing has failed. The summary says why. */
  boolean isBroken() {
    return broken;
  }

  private void print(Consumer<LineOutput> print) {
    try {
      if (out != null) {
        print.accept(out);
      }
    } catch (OutputClosedException | CommandFailure e) {
      out = null;
      broken = true;
      summary.problem("The acknowledgements could not be printed. " + e.getMessage());
    }
  }
}

package dev.lockstep.cli.records;

import com.google.common.primitives.Bytes;
import dev.lockstep.cli.format.RecordFormat;
import dev.lockstep.cli.terminal.Terminal;
import dev.lockstep.client.consumer.ConsumerRecord;

/** Prints records a line each, either bare or as the elements of one JSON document. */
final class RecordOutput {
  private static final byte[] OPENING = {'['};
  private static final byte[] COMMA = {','};

  private final Terminal terminal;
  private final LineOutput lines;
  private final RecordFormat format;
  private final boolean isArray;
  private long remaining;
  private boolean empty = true;
  private boolean hasOmitted;

  RecordOutput(Terminal terminal, RecordFormat format, boolean isArray, long count) {
    this.remaining = count;
    this.terminal = terminal;
    this.lines = new LineOutput(terminal);
    this.format = format;
    this.isArray = isArray;
  }

  Terminal terminal() {
    return terminal;
  }

  /** How many more records {@code --count} allows. */
  long remaining() {
    return remaining;
  }

  void write(ConsumerRecord record) {
    remaining--;
    if (format.omits(record)) {
      noteOmission(record);
      return;
    }
    byte[] line = format.print(record);
    lines.write(isArray ? Bytes.concat(empty ? OPENING : COMMA, line) : line);
    empty = false;
  }

  private void noteOmission(ConsumerRecord record) {
    if (!hasOmitted) {
      hasOmitted = true;
      terminal.note(
          "Tombstones are left out, the first at offset %s of %s. --format jsonl shows them."
              .formatted(record.offset(), record.topicPartition()));
    }
  }

  void flush() {
    lines.flush();
  }

  /** Called only on success, so that a read that failed never looks like a whole document. */
  void finish() {
    if (isArray) {
      lines.write(empty ? "[]" : "]");
    }
    flush();
  }
}

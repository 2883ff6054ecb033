package dev.lockstep.cli.records;

import dev.lockstep.cli.format.BadLineException;
import dev.lockstep.cli.format.LineReader;
import dev.lockstep.cli.format.RecordFormat;
import dev.lockstep.cli.terminal.Progress;
import dev.lockstep.client.producer.ProducerRecord;
import java.io.IOException;
import java.io.InputStream;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The records in a stream of lines. */
final class RecordInput {
  private final LineReader lines;
  private final RecordFormat format;
  private final String topic;
  private final Progress progress;
  private long bytesShown;

  RecordInput(InputStream in, RecordFormat format, String topic, Progress progress) {
    this.lines = new LineReader(in, format.maxLineBytes());
    this.format = format;
    this.topic = topic;
    this.progress = progress;
  }

  /** The next record, or null after the last. */
  @Nullable ProducerRecord next() throws IOException, BadLineException {
    for (byte[] line = lines.next(); line != null; line = lines.next()) {
      if (lines.bytesRead() > bytesShown) {
        progress.advance(lines.bytesRead() - bytesShown);
        bytesShown = lines.bytesRead();
      }
      Optional<ProducerRecord> record = format.parse(topic, line);
      if (record.isPresent()) {
        return record.get();
      }
    }
    return null;
  }

  long bytesRead() {
    return lines.bytesRead();
  }

  /** Where the record last returned, or the bad line, stands. */
  long lineNumber() {
    return lines.lineNumber();
  }
}

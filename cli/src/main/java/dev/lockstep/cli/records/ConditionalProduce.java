package dev.lockstep.cli.records;

import dev.lockstep.cli.format.BadLineException;
import dev.lockstep.client.errors.Outcome;
import dev.lockstep.client.errors.WriteException;
import dev.lockstep.client.producer.Acknowledgement;
import dev.lockstep.client.producer.Condition;
import dev.lockstep.client.producer.ConditionalProducer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.wire.Limits;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Buffers a whole input, and sends it as one batch: a condition is true only once. */
final class ConditionalProduce {
  /** More than the largest batch takes, even as JSON in which every byte is escaped. */
  private static final long MAX_INPUT_BYTES = 8L * Limits.MAX_UNCOMPRESSED_BATCH_BYTES;

  private final ProduceSummary summary;
  private final List<ProducerRecord> records = new ArrayList<>();
  private final List<Long> lines = new ArrayList<>();

  ConditionalProduce(ProduceSummary summary) {
    this.summary = summary;
  }

  /** Returns whether there is a batch to send. If not, the summary says why. */
  boolean read(RecordInput input, @Nullable Integer partition) throws IOException {
    try {
      for (ProducerRecord record = input.next(); record != null; record = input.next()) {
        if (records.size() == Limits.MAX_RECORDS_PER_BATCH || input.bytesRead() > MAX_INPUT_BYTES) {
          throw new BadLineException(
              "With a condition the input is one batch, which is full here.");
        }
        records.add(partition == null ? record : record.withPartition(partition));
        lines.add(input.lineNumber());
      }
      if (!records.isEmpty()) {
        return true;
      }
      summary.problem("The input holds no record, so the condition was not tried.");
    } catch (BadLineException e) {
      summary.failed(input.lineNumber(), String.valueOf(e.getMessage()));
    }
    summary.stoppedAfter(0);
    return false;
  }

  void send(ConditionalProducer producer, Condition condition, AckOutput acks) {
    try {
      Acknowledgement first = producer.append(records, condition);
      for (int i = 0; i < lines.size(); i++) {
        summary.acknowledged();
        acks.write(lines.get(i), new Acknowledgement(first.partition(), first.offset() + i));
      }
      acks.flush();
    } catch (WriteException e) {
      summary.problem(e.getMessage());
      for (long line : lines) {
        if (e.outcome() == Outcome.UNKNOWN) {
          summary.unknown(line, e.getMessage());
        } else {
          summary.failed(line, e.getMessage());
        }
      }
    }
  }
}

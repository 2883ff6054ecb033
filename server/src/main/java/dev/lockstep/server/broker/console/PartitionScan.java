package dev.lockstep.server.broker.console;

import static dev.lockstep.api.v1.Reason.REASON_NO_LEADER;
import static dev.lockstep.api.v1.Reason.REASON_OFFSET_OUT_OF_RANGE;

import com.google.common.collect.Lists;
import dev.lockstep.api.v1.Record;
import dev.lockstep.internal.console.FoundRecord;
import dev.lockstep.internal.console.OffsetRange;
import dev.lockstep.server.broker.ApiErrors;
import dev.lockstep.server.broker.Page;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.wire.ApiException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;

/**
 * Goes through a range of one partition in either direction, a page at a time, and keeps the
 * matches until they are taken. One thread uses it at a time.
 */
final class PartitionScan {
  private static final int WINDOW_GROWTH = 4;

  private final RecordReader reader;
  private final Partition partition;
  private final Predicate<Record> wanted;
  private final boolean backwards;
  private final int pageBytes;
  private final Deque<FoundRecord> matches = new ArrayDeque<>();

  /** What has not been read. */
  private long from;

  private long to;

  /** A log can only be read forwards, so a scan backwards reads this many offsets from its end. */
  private long window = Rows.PAGE_SIZE;

  private long scanned;

  PartitionScan(
      RecordReader reader,
      Partition partition,
      OffsetRange range,
      Predicate<Record> wanted,
      boolean backwards,
      int pageBytes) {
    this.reader = reader;
    this.partition = partition;
    this.wanted = wanted;
    this.backwards = backwards;
    this.pageBytes = pageBytes;
    from = range.getFrom();
    to = range.getTo();
  }

  int partition() {
    return partition.number();
  }

  long scanned() {
    return scanned;
  }

  boolean needsReading() {
    return matches.isEmpty() && from < to;
  }

  boolean hasMatch() {
    return !matches.isEmpty();
  }

  long nextTimestamp() {
    return matches.getFirst().getRecord().getTimestampMs();
  }

  FoundRecord take() {
    return matches.removeFirst();
  }

  /** What has not been read or not been taken. */
  OffsetRange rest() {
    OffsetRange.Builder rest =
        OffsetRange.newBuilder().setPartition(partition.number()).setFrom(from).setTo(to);
    if (hasMatch()) {
      long next = matches.getFirst().getRecord().getOffset();
      return (backwards ? rest.setTo(next + 1) : rest.setFrom(next)).build();
    }
    return rest.build();
  }

  /** Always shortens what has not been read, unless it fails. */
  CompletableFuture<Void> read() {
    long first = backwards ? Math.max(from, to - window) : from;
    return reader
        .read(partition, first, pageBytes, page -> accept(first, page))
        .exceptionally(this::skipRemoved)
        .thenCompose(advanced -> advanced ? CompletableFuture.completedFuture(null) : read());
  }

  private boolean accept(long first, Page page) {
    if (page.nextOffset() <= first) {
      // A new leader has not yet applied what the old one reported.
      throw new ApiException(REASON_NO_LEADER, "Its leader has just changed. Retry.");
    }
    if (backwards && page.nextOffset() < to) {
      window = Math.min(page.nextOffset() - first, Math.max(1, (to - first) / 2));
      return false;
    }
    List<Record> records =
        page.records().stream().filter(record -> record.getOffset() < to).toList();
    if (backwards) {
      long bytes = records.stream().mapToLong(Record::getSerializedSize).sum();
      window = (to - first) * (bytes * WINDOW_GROWTH < pageBytes ? WINDOW_GROWTH : 1);
      to = first;
    } else {
      from = Math.min(to, page.nextOffset());
    }
    keepMatches(backwards ? Lists.reverse(records) : records);
    return true;
  }

  /** No more than one answer can take. The rest goes back to what has not been read. */
  private void keepMatches(List<Record> records) {
    for (Record record : records) {
      if (matches.size() == Rows.PAGE_SIZE) {
        if (backwards) {
          to = record.getOffset() + 1;
        } else {
          from = record.getOffset();
        }
        return;
      }
      scanned++;
      if (wanted.test(record)) {
        matches.addLast(RecordExcerpts.of(partition.number(), record, RecordExcerpts.ROW_BYTES));
      }
    }
  }

  /** Retention may overtake a scan. */
  private boolean skipRemoved(Throwable failure) {
    ApiException error = ApiErrors.of(failure);
    if (error.reason() != REASON_OFFSET_OUT_OF_RANGE || error.detail().getStartOffset() <= from) {
      throw error;
    }
    from = Math.min(to, error.detail().getStartOffset());
    return true;
  }
}

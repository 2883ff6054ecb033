package dev.lockstep.server.broker.console;

import com.google.common.base.Stopwatch;
import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Record;
import dev.lockstep.internal.console.OffsetRange;
import dev.lockstep.internal.console.SearchRequest;
import dev.lockstep.internal.console.SearchResult;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.broker.ApiErrors;
import dev.lockstep.server.cluster.Partition;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * One step of a search. It merges its partitions by timestamp, and ends with a page of matches or
 * when its time is up. The result says what is left, so the node keeps nothing between steps.
 */
final class RecordSearch {
  /** Those beyond it wait until these are read to their ends. */
  private static final int MAX_PARTITIONS = 256;

  /** For one page of each partition. */
  private static final int ROUND_BYTES = 4 << 20;

  private static final int MAX_PAGE_BYTES = 512 << 10;
  private static final Duration TIME_LIMIT = Duration.ofSeconds(1);

  private final RecordReader reader;
  private final SearchRequest request;
  private final String text;
  private final Stopwatch elapsed = Stopwatch.createStarted();
  private final SearchResult.Builder result = SearchResult.newBuilder();
  private final Map<Integer, String> failures = new ConcurrentHashMap<>();

  RecordSearch(RecordReader reader, SearchRequest request) {
    this.reader = reader;
    this.request = request;
    text = request.getText().toLowerCase(Locale.ROOT);
  }

  /** Each range has both its ends, and is not empty. */
  SearchResult.Builder run(TopicRecord topic, List<OffsetRange> ranges) {
    int count = Math.min(ranges.size(), MAX_PARTITIONS);
    int pageBytes = Math.min(MAX_PAGE_BYTES, ROUND_BYTES / Math.max(1, count));
    List<PartitionScan> scans =
        ranges.subList(0, count).stream()
            .map(
                range ->
                    new PartitionScan(
                        reader,
                        new Partition(topic, range.getPartition()),
                        range,
                        this::matches,
                        request.getNewestFirst(),
                        pageBytes))
            .toList();
    readAhead(scans);
    while (result.getRecordsCount() < Rows.PAGE_SIZE) {
      if (elapsed.elapsed().compareTo(TIME_LIMIT) < 0 && readAhead(scans)) {
        continue;
      }
      Optional<PartitionScan> next = scans.stream().filter(PartitionScan::hasMatch).min(order());
      if (next.isEmpty()) {
        break;
      }
      result.addRecords(next.get().take());
    }
    scans.stream()
        .filter(scan -> !failures.containsKey(scan.partition()))
        .map(PartitionScan::rest)
        .filter(rest -> rest.getFrom() < rest.getTo())
        .forEach(result::addRest);
    return result
        .addAllRest(ranges.subList(count, ranges.size()))
        .setScanned(scans.stream().mapToLong(PartitionScan::scanned).sum())
        .putAllFailures(failures);
  }

  /** Reads a page of each partition that has no match to compare. Returns whether there was one. */
  private boolean readAhead(List<PartitionScan> scans) {
    List<PartitionScan> behind =
        scans.stream()
            .filter(scan -> scan.needsReading() && !failures.containsKey(scan.partition()))
            .toList();
    return !BlockingCalls.forEach(
            behind, scan -> scan.read().handle((read, failure) -> note(scan, failure)))
        .isEmpty();
  }

  private PartitionScan note(PartitionScan scan, @Nullable Throwable failure) {
    if (failure != null) {
      failures.put(scan.partition(), ApiErrors.of(failure).detail().getMessage());
    }
    return scan;
  }

  private Comparator<PartitionScan> order() {
    Comparator<PartitionScan> oldestFirst = Comparator.comparingLong(PartitionScan::nextTimestamp);
    return request.getNewestFirst() ? oldestFirst.reversed() : oldestFirst;
  }

  private boolean matches(Record record) {
    if (request.hasKey() && !(record.hasKey() && record.getKey().equals(request.getKey()))) {
      return false;
    }
    return text.isEmpty()
        || hasText(record.getKey())
        || hasText(record.getValue())
        || record.getHeadersList().stream()
            .anyMatch(header -> hasText(header.getKeyBytes()) || hasText(header.getValue()));
  }

  private boolean hasText(ByteString bytes) {
    return bytes.toStringUtf8().toLowerCase(Locale.ROOT).contains(text);
  }
}

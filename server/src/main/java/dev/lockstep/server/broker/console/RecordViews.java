package dev.lockstep.server.broker.console;

import static dev.lockstep.api.v1.Isolation.ISOLATION_COMMITTED;
import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;
import static dev.lockstep.api.v1.Reason.REASON_OFFSET_OUT_OF_RANGE;
import static dev.lockstep.api.v1.Right.RIGHT_READ;

import dev.lockstep.api.v1.GetOffsetRequest;
import dev.lockstep.api.v1.GetRequest;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.api.v1.OffsetKind;
import dev.lockstep.internal.console.FoundRecord;
import dev.lockstep.internal.console.OffsetRange;
import dev.lockstep.internal.console.SearchRequest;
import dev.lockstep.internal.console.SearchResult;
import dev.lockstep.internal.console.ViewRequest;
import dev.lockstep.internal.peer.ReplicaReport;
import dev.lockstep.internal.state.TopicRecord;
import dev.lockstep.server.broker.FetchApi;
import dev.lockstep.server.broker.Page;
import dev.lockstep.server.broker.Relay;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.cluster.ClusterReport;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.wire.ApiException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** Browses and searches the records of a topic that the caller may read. */
public record RecordViews(BlockingCalls calls, Cluster cluster, FetchApi fetch) {
  /** Of a single record's key, of its value, and of its headers. */
  private static final int MAX_SHOWN_BYTES = 1 << 20;

  /** Comparing can take the product of the text's and a record's lengths. */
  private static final int MAX_TEXT_LENGTH = 256;

  public SearchResult search(Session session, SearchRequest request, Relay.Factory relays) {
    var reader = new RecordReader(fetch, session, relays, request.getIsolation());
    return calls.read(
        session, Permission.onTopic(RIGHT_READ, request.getTopic()), () -> search(reader, request));
  }

  private SearchResult search(RecordReader reader, SearchRequest request) {
    if (request.getText().length() > MAX_TEXT_LENGTH) {
      throw new ApiException(
          REASON_INVALID_REQUEST, "Search for at most " + MAX_TEXT_LENGTH + " characters.");
    }
    TopicRecord topic = topic(request.getTopic());
    List<OffsetRange> asked = rangesOf(request, topic);
    ClusterReport report = TopicViews.survey(cluster, Partition.of(topic));
    SearchResult.Builder known = SearchResult.newBuilder();
    var readable = new ArrayList<OffsetRange>();
    for (OffsetRange range : asked) {
      Optional<ReplicaReport> leader =
          report
              .bestInformed(new Partition(topic, range.getPartition()))
              .filter(ReplicaReport::getLeader);
      if (leader.isEmpty()) {
        known.putFailures(range.getPartition(), "It has no leader.").addLater(range);
        continue;
      }
      long end =
          request.getIsolation() == ISOLATION_COMMITTED
              ? leader.get().getStableOffset()
              : leader.get().getEndOffset();
      known.addLater(range.toBuilder().setFrom(Math.max(range.getFrom(), end)).clearTo());
      readable.add(
          range.toBuilder()
              .setFrom(Math.max(range.getFrom(), leader.get().getStartOffset()))
              .setTo(range.hasTo() ? Math.min(range.getTo(), end) : end)
              .build());
    }
    List<OffsetRange> ranges =
        BlockingCalls.forEach(readable, range -> fromTime(reader, topic, range, request)).stream()
            .filter(range -> range.getFrom() < range.getTo())
            .toList();
    return new RecordSearch(reader, request).run(topic, ranges).mergeFrom(known.build()).build();
  }

  private static List<OffsetRange> rangesOf(SearchRequest request, TopicRecord topic) {
    if (request.getRangesCount() > topic.getPartitionsCount()) {
      throw new ApiException(REASON_INVALID_REQUEST, "Give at most one range for each partition.");
    } else if (request.getRangesCount() > 0) {
      return request.getRangesList();
    }
    return (request.hasPartition()
            ? IntStream.of(request.getPartition())
            : IntStream.range(0, topic.getPartitionsCount()))
        .mapToObj(
            number ->
                OffsetRange.newBuilder()
                    .setPartition(number)
                    .setFrom(request.getFromOffset())
                    .build())
        .toList();
  }

  private static CompletableFuture<OffsetRange> fromTime(
      RecordReader reader, TopicRecord topic, OffsetRange range, SearchRequest request) {
    if (request.getRangesCount() > 0
        || !request.hasFromTimestampMs()
        || range.getFrom() >= range.getTo()) {
      return CompletableFuture.completedFuture(range);
    }
    return reader
        .offset(
            new Partition(topic, range.getPartition()),
            GetOffsetRequest.newBuilder()
                .setKind(OffsetKind.OFFSET_KIND_TIME)
                .setTimestampMs(request.getFromTimestampMs()))
        .thenApply(offset -> range.toBuilder().setFrom(offset).build());
  }

  /** The record at an offset, committed or not. */
  public FoundRecord at(Session session, ViewRequest request, Relay.Factory relays) {
    var reader = new RecordReader(fetch, session, relays, Isolation.ISOLATION_UNCOMMITTED);
    return calls.read(
        session,
        Permission.onTopic(RIGHT_READ, request.getName()),
        () -> {
          var partition = new Partition(topic(request.getName()), request.getPartition());
          long offset = request.getOffset();
          return reader
              .read(
                  partition, offset, /* maxBytes= */ 1, page -> excerptAt(partition, offset, page))
              .join();
        });
  }

  private static FoundRecord excerptAt(Partition partition, long offset, Page page) {
    return page.records().stream()
        .filter(record -> record.getOffset() == offset)
        .map(record -> RecordExcerpts.of(partition.number(), record, MAX_SHOWN_BYTES))
        .findFirst()
        .orElseThrow(
            () ->
                new ApiException(
                    REASON_OFFSET_OUT_OF_RANGE,
                    "There is no record at offset %s in %s: it is not yet written, or compacted away."
                        .formatted(offset, partition.name())));
  }

  /** From a compacted topic's index. The answer has no record if the key has no value. */
  public FoundRecord latestOfKey(Session session, GetRequest request, Relay.Factory relays) {
    return calls.read(
        session,
        Permission.onTopic(RIGHT_READ, request.getTopic()),
        () ->
            RecordReader.released(
                fetch.latestOfKey(session, request, relays.of(session, request)).join(),
                latest ->
                    latest.hasRecord()
                        ? RecordExcerpts.of(
                            latest.getPartition(), latest.getRecord(), RecordExcerpts.ROW_BYTES)
                        : FoundRecord.newBuilder().setPartition(latest.getPartition()).build()));
  }

  private TopicRecord topic(String name) {
    return cluster.metadataCache().lookUp(metadata -> metadata.topic(name, "")).join();
  }
}

package dev.lockstep.server.backup;

import com.google.common.collect.Streams;
import dev.lockstep.api.v1.BackupGrpc;
import dev.lockstep.api.v1.FetchCutOffsetsRequest;
import dev.lockstep.api.v1.FetchCutOffsetsResponse;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.ReleaseCutRequest;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.api.v1.TakeCutRequest;
import dev.lockstep.api.v1.TakeCutResponse;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.PlainCalls;
import dev.lockstep.statemachine.batches.StoredRecords;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A cut that is read by plain calls, which is quicker than a backup and a restore. */
final class PlainCut {
  private final LocalCluster cluster;
  private final BackupGrpc.BackupBlockingStub calls;
  private final TakeCutResponse cut;
  private final List<FetchCutOffsetsResponse.Group> groups = new ArrayList<>();

  PlainCut(LocalCluster cluster, String... topics) {
    this.cluster = cluster;
    calls = BackupGrpc.newBlockingStub(cluster.channel("n1"));
    var take = TakeCutRequest.newBuilder().addAllTopics(List.of(topics)).build();
    cut =
        KeyedTopic.eventually()
            .ignoreExceptions()
            .until(() -> calls.takeCut(take), Objects::nonNull);
    var request = FetchCutOffsetsRequest.newBuilder().setCutId(cut.getCutId());
    do {
      FetchCutOffsetsResponse page = calls.fetchCutOffsets(request.build());
      groups.addAll(page.getGroupsList());
      request.setPageToken(page.getNextPageToken());
    } while (!request.getPageToken().isEmpty());
  }

  List<String> values(String topic) {
    return PlainCalls.values(
        cut.getTopicsList().stream()
            .filter(each -> each.getName().equals(topic))
            .flatMap(each -> IntStream.range(0, each.getPartitions()).boxed())
            .flatMap(partition -> records(topic, partition))
            .toList());
  }

  /** The values of the topic that lie below the group's offsets. */
  List<String> readBy(String group, String topic) {
    return PlainCalls.values(
        groups.stream()
            .filter(each -> each.getName().equals(group))
            .flatMap(each -> each.getPositionsList().stream())
            .flatMap(
                at ->
                    records(topic, at.getPartition())
                        .filter(record -> record.getOffset() < at.getOffset()))
            .toList());
  }

  void release() {
    calls.releaseCut(ReleaseCutRequest.newBuilder().setCutId(cut.getCutId()).build());
  }

  private Stream<Record> records(String topic, int partition) {
    var batches = new ArrayList<StoredBatch>();
    FetchResponse page = FetchResponse.getDefaultInstance();
    do {
      var fetch = PlainCalls.fetch(topic, partition, page.getNextOffset());
      page = cluster.log("n1").fetch(fetch.setEncoded(true).setCutId(cut.getCutId()).build());
      batches.addAll(page.getBatchesList());
    } while (page.getNextOffset() < page.getEndOffset());
    return batches.stream().flatMap(batch -> Streams.stream(StoredRecords.decode(batch)));
  }
}

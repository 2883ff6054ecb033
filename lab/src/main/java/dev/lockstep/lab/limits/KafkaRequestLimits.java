package dev.lockstep.lab.limits;

import com.google.common.collect.Multimaps;
import dev.lockstep.api.v1.PartitionStatus;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.Record;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestTopic;
import org.apache.kafka.common.message.OffsetFetchResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.record.internal.MemoryRecords;

/** The bytes of a request in Kafka's protocol, and the elements of its arrays. */
final class KafkaRequestLimits implements Limit {
  private static final String TOPIC = "kafka-request";
  static final int BYTES = 16 << 20;
  private static final int IN_ARRAY = 16_384;
  private static final int IN_ALL = 65_536;
  private static final int FETCH_VERSION = 7;

  /** So many batches make a request, and one of three nodes always leads as many partitions. */
  private static final int BATCHES = 6;

  private record Written(int partition, long offset, Record record) {}

  private final LimitCluster cluster;
  private final List<Written> written = new ArrayList<>();
  private String group = "";

  KafkaRequestLimits(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    cluster.topics.create(TOPIC, 3 * BATCHES, 3);
    group = cluster.nameAt(0, "arrays");
  }

  @Override
  public void write(int round) {
    List<Record> records = recordsFor(BYTES);
    // Each attempt goes by the leaders of its moment.
    var answer =
        cluster.kafka.call(
            TOPIC,
            isRetry -> requestOf(partitionsOfOneNode(), records),
            KafkaWrites.VERSION,
            ProduceResponseData.class,
            Set.of());
    var results =
        KafkaWrites.resultsOf(answer.data()).stream()
            .sorted(Comparator.comparingInt(result -> result.index()))
            .toList();
    for (int batch = 0; batch < BATCHES; batch++) {
      written.add(
          new Written(
              results.get(batch).index(), results.get(batch).baseOffset(), records.get(batch)));
    }
    fetchLargest();
  }

  @Override
  public void exceed() {
    cluster.kafka.expectDisconnect(
        TOPIC, requestOf(partitionsOfOneNode(), recordsFor(BYTES + 1)), KafkaWrites.VERSION);
    fetchLargest();
    cluster.kafka.expectDisconnect(group, offsetFetch(IN_ARRAY + 1), FETCH_VERSION);
    cluster.kafka.expectDisconnect(
        group, offsetFetch(IN_ARRAY, IN_ARRAY, IN_ARRAY, IN_ARRAY - 3), FETCH_VERSION);
  }

  @Override
  public void verify() {
    for (Written each : written) {
      Position partition =
          Position.newBuilder().setTopic(TOPIC).setPartition(each.partition()).build();
      cluster.topics.expectStored(partition, each.offset(), List.of(each.record()));
    }
  }

  private List<Integer> partitionsOfOneNode() {
    var byLeader =
        Multimaps.index(cluster.topics.describe(TOPIC), PartitionStatus::getLeader)
            .asMap()
            .values();
    return Collections.max(byLeader, Comparator.comparingInt(Collection::size)).stream()
        .map(PartitionStatus::getPartition)
        .limit(BATCHES)
        .toList();
  }

  private static List<Record> recordsFor(int requestBytes) {
    List<Record> others =
        Collections.nCopies(BATCHES - 1, Sizes.recordWith(requestBytes / BATCHES));
    List<Integer> any = IntStream.range(0, BATCHES).boxed().toList();
    return Sizes.<List<Record>>fit(
        requestBytes,
        padding -> Stream.concat(others.stream(), Stream.of(Sizes.recordWith(padding))).toList(),
        records -> KafkaConnection.serialize(requestOf(any, records), KafkaWrites.VERSION).length);
  }

  private static ProduceRequestData requestOf(List<Integer> partitions, List<Record> records) {
    var batches = new TreeMap<Integer, MemoryRecords>();
    partitions.forEach(
        number ->
            batches.put(
                number,
                KafkaWrites.batchOf(List.of(records.get(batches.size())), Compression.NONE)));
    return KafkaWrites.request(TOPIC, batches);
  }

  /** The four topics are elements too. */
  private void fetchLargest() {
    OffsetFetchResponseData answer =
        cluster.kafka.call(
            group,
            offsetFetch(IN_ARRAY, IN_ARRAY, IN_ARRAY, IN_ARRAY - 4),
            FETCH_VERSION,
            OffsetFetchResponseData.class);
    Checks.expectCount(
        answer.topics().stream().mapToInt(topic -> 1 + topic.partitions().size()).sum(),
        IN_ALL,
        "elements in the answer");
  }

  private OffsetFetchRequestData offsetFetch(int... partitions) {
    var topics = new ArrayList<OffsetFetchRequestTopic>();
    for (int count : partitions) {
      topics.add(
          new OffsetFetchRequestTopic()
              .setName("t" + topics.size())
              .setPartitionIndexes(IntStream.range(0, count).boxed().toList()));
    }
    return new OffsetFetchRequestData().setGroupId(group).setTopics(topics);
  }
}

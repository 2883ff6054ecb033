package dev.lockstep.lab.driver.kafka;

import static java.util.stream.Collectors.toSet;

import com.google.common.net.HostAndPort;
import com.google.common.primitives.Bytes;
import com.google.common.primitives.Ints;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.driver.PartitionDriver;
import dev.lockstep.lab.driver.PartitionDriver.StoredRecord;
import dev.lockstep.lab.driver.ReplicaView;
import dev.lockstep.lab.history.ReadRecord;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.errors.CorruptRecordException;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponsePartition;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.ControlRecordType;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.record.internal.Records;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.FetchResponse;
import org.apache.kafka.common.requests.MetadataRequest;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.RequestUtils;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/**
 * Single requests in Kafka's protocol to one node of either system, with no retry. Kafka's clients
 * choose for themselves whom they ask.
 */
public record KafkaBroker(String node, HostAndPort address, Duration timeout) {
  private static final short METADATA_VERSION = 12;

  /** The last in which a topic goes by name. Followers answer it, up to their high watermark. */
  private static final short FETCH_VERSION = 12;

  private static final int FETCH_BYTES = 8 << 20;

  ReplicaView view() {
    var request =
        new MetadataRequestData()
            .setAllowAutoTopicCreation(false)
            .setTopics(
                MetadataRequest.convertToMetadataRequestTopic(
                    List.of(PartitionDriver.PARTITION.topic())));
    MetadataResponsePartition partition =
        call(request, METADATA_VERSION, MetadataResponseData.class)
            .topics()
            .iterator()
            .next()
            .partitions()
            .get(0);
    FetchResponseData.PartitionData fetched = fetch(PartitionDriver.PARTITION, 0);
    return new ReplicaView(
        Optional.of(partition.leaderId()).filter(id -> id >= 0).map(KafkaCluster::nameOf),
        KafkaCluster.nameOf(partition.replicaNodes().get(0)),
        partition.leaderEpoch(),
        partition.isrNodes().stream().map(KafkaCluster::nameOf).collect(toSet()),
        fetched.highWatermark() < 0
            ? OptionalLong.empty()
            : OptionalLong.of(fetched.highWatermark()),
        List.of());
  }

  /** The committed records of the node's own copy. */
  public List<ReadRecord> read(TopicPartition partition) {
    var entries = new ArrayList<ReadRecord>();
    for (long next = 0; ; ) {
      FetchResponseData.PartitionData fetched = fetch(partition, next);
      Errors.forCode(fetched.errorCode()).maybeThrow();
      Records records = FetchResponse.recordsOrFail(fetched);
      decode(committed(records, fetched.abortedTransactions()))
          .forEach(stored -> entries.add(stored.entry()));
      long from = next;
      for (RecordBatch batch : records.batches()) {
        next = batch.nextOffset();
      }
      if (next == from || next >= fetched.lastStableOffset()) {
        return entries;
      }
    }
  }

  /**
   * Kafka leaves this to the reader: a listed transaction runs up to its producer's next marker.
   */
  private static List<RecordBatch> committed(
      Records records, @Nullable List<FetchResponseData.AbortedTransaction> aborted) {
    var ahead = new ArrayList<>(aborted == null ? List.of() : aborted);
    var aborting = new HashSet<Long>();
    var committed = new ArrayList<RecordBatch>();
    for (RecordBatch batch : records.batches()) {
      ahead.stream()
          .filter(next -> next.firstOffset() <= batch.lastOffset())
          .forEach(begun -> aborting.add(begun.producerId()));
      ahead.removeIf(next -> next.firstOffset() <= batch.lastOffset());
      if (batch.isControlBatch()) {
        batch.forEach(
            marker -> {
              if (ControlRecordType.parse(marker.key()) == ControlRecordType.ABORT) {
                aborting.remove(batch.producerId());
              }
            });
      } else if (!batch.isTransactional() || !aborting.contains(batch.producerId())) {
        committed.add(batch);
      }
    }
    return committed;
  }

  /** A batch that is cut short ends it, and so do the zeros that a power cut can leave. */
  static List<StoredRecord> decode(Iterable<? extends RecordBatch> batches) {
    var stored = new ArrayList<StoredRecord>();
    try {
      for (RecordBatch batch : batches) {
        batch.ensureValid();
        for (var record : batch) {
          ReadRecord entry =
              ReadRecord.of(
                  record.offset(),
                  record.headers().length == 1 ? record.headers()[0].value() : null,
                  Utils.toNullableArray(record.key()),
                  Utils.toNullableArray(record.value()));
          stored.add(new StoredRecord(entry, batch.partitionLeaderEpoch()));
        }
      }
    } catch (CorruptRecordException tornTail) {
      // The broker's own recovery cuts the log here.
    }
    return stored;
  }

  private FetchResponseData.PartitionData fetch(TopicPartition from, long offset) {
    var partition =
        new FetchRequestData.FetchPartition()
            .setPartition(from.partition())
            .setFetchOffset(offset)
            .setPartitionMaxBytes(FETCH_BYTES);
    var topic =
        new FetchRequestData.FetchTopic().setTopic(from.topic()).setPartitions(List.of(partition));
    var request =
        new FetchRequestData()
            .setIsolationLevel(IsolationLevel.READ_COMMITTED.id())
            .setMaxBytes(FETCH_BYTES)
            // A follower of Lockstep serves the readers in its rack, which the lab names after it.
            .setRackId(node)
            .setTopics(List.of(topic));
    return call(request, FETCH_VERSION, FetchResponseData.class)
        .responses()
        .get(0)
        .partitions()
        .get(0);
  }

  /** Throws {@link UncheckedIOException} if no answer comes. */
  public <R> R call(ApiMessage request, int version, Class<R> answer) {
    var header = new RequestHeader(ApiKeys.forId(request.apiKey()), (short) version, "lab", 1);
    int timeoutMs = (int) timeout.toMillis();
    try (var socket = new Socket()) {
      socket.connect(new InetSocketAddress(address.getHost(), address.getPort()), timeoutMs);
      socket.setSoTimeout(timeoutMs);
      byte[] bytes =
          Utils.toArray(
              RequestUtils.serialize(
                  header.data(), header.headerVersion(), request, header.apiVersion()));
      socket.getOutputStream().write(Bytes.concat(Ints.toByteArray(bytes.length), bytes));
      var in = new DataInputStream(socket.getInputStream());
      var frame = new byte[in.readInt()];
      in.readFully(frame);
      return answer.cast(AbstractResponse.parseResponse(ByteBuffer.wrap(frame), header).data());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}

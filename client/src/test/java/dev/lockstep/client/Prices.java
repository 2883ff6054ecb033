package dev.lockstep.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Record;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.records.TopicPartition;
import java.util.List;
import java.util.stream.Stream;

/** A compacted topic, changed behind the client's back. "k=v" is a record and "k" a tombstone. */
final class Prices {
  static final String PRICES = "prices";
  static final TopicPartition FIRST = new TopicPartition(PRICES, 0);

  private final ScriptedCluster cluster;

  Prices(ScriptedCluster cluster) {
    this.cluster = cluster;
    cluster.ensureTopic(PRICES, 1);
    cluster.change(PRICES, 0, log -> log.compacted = true);
  }

  /** Stores one batch. */
  void write(int partition, String... entries) {
    List<Record> records = Stream.of(entries).map(Prices::parse).toList();
    cluster.change(
        PRICES,
        partition,
        log -> log.store(ModelPartition.encode(records), log.endOffset() + entries.length));
  }

  /** Both happen before any reader is fed. */
  void writeAndCompact(String... entries) {
    synchronized (cluster) {
      write(0, entries);
      cluster.change(PRICES, 0, ModelPartition::compact);
    }
  }

  /** Both happen before any reader is fed. */
  void writeAndTrim(long before, String... entries) {
    synchronized (cluster) {
      write(0, entries);
      cluster.change(PRICES, 0, log -> log.startOffset = before);
    }
  }

  static String show(ConsumerRecord record) {
    String key = new String(record.key(), UTF_8);
    return record.value() == null ? key : key + "=" + new String(record.value(), UTF_8);
  }

  private static Record parse(String entry) {
    String[] parts = entry.split("=", 2);
    var record = Record.newBuilder().setKey(ByteString.copyFromUtf8(parts[0]));
    return (parts.length == 1 ? record : record.setValue(ByteString.copyFromUtf8(parts[1])))
        .build();
  }
}

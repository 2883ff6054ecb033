package dev.lockstep.lab.kafka;

import com.google.common.collect.Iterables;
import com.google.common.collect.Range;
import com.google.common.primitives.Bytes;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.function.Consumer;
import java.util.zip.CRC32C;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.record.internal.ControlRecordType;
import org.apache.kafka.common.record.internal.EndTransactionMarker;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.utils.Utils;

/** Produce, outside transactions. */
final class ProduceScripts {
  // Positions in a batch.
  private static final int CRC = 17;
  private static final int ATTRIBUTES = 21;
  private static final int LAST_OFFSET_DELTA = 23;
  private static final int RECORD_COUNT = 57;
  private static final int FIRST_RECORD = 61;

  private ProduceScripts() {}

  static void badBatches(Conversation talk) {
    Topic topic = Topic.create(talk, "plain", 1, "max.message.bytes", "2000");
    talk.ask("good", topic.produce(0, RandomBatches.plain(talk)));
    talk.ask("acks=1", topic.produce(0, RandomBatches.plain(talk)).setAcks((short) 1));
    talk.tell(topic.produce(0, RandomBatches.plain(talk)).setAcks((short) 0));
    talk.ask("acks=2", topic.produce(0, RandomBatches.plain(talk)).setAcks((short) 2));
    talk.ask("unknown topic", Topic.unknown(talk).produce(0, RandomBatches.plain(talk)));
    talk.ask("unknown partition", topic.produce(1, RandomBatches.plain(talk)));
    talk.ask("negative partition", topic.produce(-1, RandomBatches.plain(talk)));
    talk.ask(
        "too large",
        topic.produce(
            0, MemoryRecords.withRecords(Compression.NONE, new SimpleRecord(1, new byte[3000]))));
    talk.ask(
        "small once compressed",
        topic.produce(
            0,
            MemoryRecords.withRecords(
                Compression.gzip().build(), new SimpleRecord(1, new byte[3000]))));
    talk.ask("no batch", topic.produce(0, MemoryRecords.EMPTY));
    byte[] one = Utils.toArray(RandomBatches.plain(talk).buffer());
    talk.ask(
        "two batches",
        topic.produce(0, MemoryRecords.readableRecords(ByteBuffer.wrap(Bytes.concat(one, one)))));
    talk.ask(
        "cut short",
        topic.produce(
            0, MemoryRecords.readableRecords(ByteBuffer.wrap(Arrays.copyOf(one, one.length - 1)))));
    talk.ask(
        "format 1",
        topic.produce(
            0,
            MemoryRecords.withRecords(
                RecordBatch.MAGIC_VALUE_V1, Compression.NONE, new SimpleRecord(1, new byte[1]))));
    talk.ask(
        "marker",
        topic.produce(
            0,
            MemoryRecords.withEndTransactionMarker(
                1, (short) 0, new EndTransactionMarker(ControlRecordType.COMMIT, 0))));
    MemoryRecords damaged = RandomBatches.plain(talk);
    damaged.buffer().putInt(CRC, 0);
    talk.ask("wrong CRC", topic.produce(0, damaged));
    talk.ask("base offset", topic.produce(0, altered(talk, batch -> batch.putLong(0, 5))));
    talk.ask(
        "count too high",
        topic.produce(
            0, altered(talk, batch -> batch.putInt(RECORD_COUNT, 3).putInt(LAST_OFFSET_DELTA, 2))));
    talk.ask(
        "count too low",
        topic.produce(
            0, altered(talk, batch -> batch.putInt(RECORD_COUNT, 1).putInt(LAST_OFFSET_DELTA, 0))));
    talk.ask(
        "count of 0",
        topic.produce(
            0,
            altered(talk, batch -> batch.putInt(RECORD_COUNT, 0).putInt(LAST_OFFSET_DELTA, -1))));
    talk.ask(
        "last offset",
        topic.produce(0, altered(talk, batch -> batch.putInt(LAST_OFFSET_DELTA, 7))));
    talk.ask(
        "record length",
        topic.produce(0, altered(talk, batch -> batch.put(FIRST_RECORD, (byte) 2))));

    MemoryRecords zstd =
        MemoryRecords.withRecords(
            Compression.zstd().build(), RandomBatches.records(talk.random, 3));
    talk.use(ApiKeys.PRODUCE, Range.atLeast(7));
    talk.ask("Zstandard", topic.produce(0, zstd));
    talk.use(ApiKeys.FETCH, Range.atLeast(10));
    talk.ask("what was taken", topic.fetch(Topic.from(0, 0)));

    Topic compacted = Topic.create(talk, "compacted", 1, "cleanup.policy", "compact");
    talk.ask(
        "no key",
        compacted.produce(
            0,
            MemoryRecords.withRecords(
                RandomBatches.codec(talk), new SimpleRecord(1, new byte[1]))));
    talk.ask(
        "tombstone",
        compacted.produce(
            0,
            MemoryRecords.withRecords(
                RandomBatches.codec(talk), new SimpleRecord(1, new byte[1], null))));
  }

  /** Two records, with a CRC that matches the change. */
  private static MemoryRecords altered(Conversation talk, Consumer<ByteBuffer> change) {
    ByteBuffer batch =
        MemoryRecords.withRecords(Compression.NONE, RandomBatches.records(talk.random, 2)).buffer();
    change.accept(batch);
    var crc = new CRC32C();
    crc.update(batch.duplicate().position(ATTRIBUTES));
    return MemoryRecords.readableRecords(batch.putInt(CRC, (int) crc.getValue()));
  }

  static void idempotence(Conversation talk) {
    Topic topic = Topic.create(talk, "log", 2);
    InitProducerIdRequestData init = new InitProducerIdRequestData().setTransactionalId(null);
    long id = talk.ask("idempotent", init, InitProducerIdResponseData.class).producerId();
    var sent = new ArrayList<MemoryRecords>();
    int epoch = 0;
    int next = 0;
    for (int step = 0; step < 40; step++) {
      int count = 1 + talk.random.nextInt(3);
      switch (sent.isEmpty() ? -1 : talk.random.nextInt(12)) {
        case 0, 1 -> {
          int back = 1 + talk.random.nextInt(sent.size());
          talk.ask("retry from " + back + " back", topic.produce(0, sent.get(sent.size() - back)));
        }
        case 2 ->
            talk.ask(
                "gap",
                topic.produce(0, RandomBatches.idempotent(talk, id, epoch, next + count, 1)));
        case 3 ->
            talk.ask(
                "overlap",
                topic.produce(0, RandomBatches.idempotent(talk, id, epoch, next - 1, 4)));
        case 4 ->
            talk.ask(
                "new epoch, not from 0",
                topic.produce(0, RandomBatches.idempotent(talk, id, epoch + 1, next, count)));
        case 5 -> {
          sent.clear();
          sent.add(RandomBatches.idempotent(talk, id, ++epoch, 0, count));
          talk.ask("new epoch", topic.produce(0, sent.get(0)));
          talk.ask(
              "old epoch",
              topic.produce(0, RandomBatches.idempotent(talk, id, epoch - 1, next, 1)));
          next = count;
        }
        default -> {
          sent.add(RandomBatches.idempotent(talk, id, epoch, next, count));
          talk.ask("next", topic.produce(0, Iterables.getLast(sent)));
          next += count;
        }
      }
    }
    talk.ask("what was taken", topic.fetch(Topic.from(0, 0)));
    talk.ask(
        "first batch of a partition, not from 0",
        topic.produce(1, RandomBatches.idempotent(talk, id, epoch, 5, 1)));
    talk.ask("id without an epoch", init.duplicate().setProducerId(id));
    talk.ask("again", init.duplicate().setProducerId(id).setProducerEpoch((short) 0));
  }
}

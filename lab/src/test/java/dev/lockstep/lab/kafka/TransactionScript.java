package dev.lockstep.lab.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Range;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.message.AddOffsetsToTxnRequestData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData.AddPartitionsToTxnTopic;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.message.EndTxnResponseData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData.TxnOffsetCommitRequestPartition;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData.TxnOffsetCommitRequestTopic;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.requests.FetchResponse;
import org.apache.kafka.common.utils.Utils;

/** Transactions in the older protocol, or in that of KIP-890. */
final class TransactionScript {
  private static final int HASTY_TIMEOUT_MS = 1000;

  private record Producer(long id, short epoch) {}

  private final Conversation talk;
  private final boolean kip890;
  private final String transactionalId;
  private final Topic topic;
  private final Member outsider;
  private final int[] sequences = new int[2];
  private Producer producer;
  private int written;

  TransactionScript(Conversation talk, boolean kip890) {
    this.talk = talk;
    this.kip890 = kip890;
    transactionalId = talk.name("id");
    topic = Topic.create(talk, "log", sequences.length);
    outsider = Member.outsider(talk, talk.name("group"));
    talk.use(ApiKeys.PRODUCE, kip890 ? Range.atLeast(12) : Range.atMost(11));
    talk.use(ApiKeys.END_TXN, kip890 ? Range.atLeast(5) : Range.atMost(4));
    talk.use(ApiKeys.TXN_OFFSET_COMMIT, kip890 ? Range.atLeast(5) : Range.atMost(4));
  }

  void run() {
    talk.ask(
        "coordinator",
        new FindCoordinatorRequestData().setKeyType((byte) 1).setKey(transactionalId));
    talk.ask("unknown id", end(new Producer(1, (short) 0), true));
    talk.ask("timeout too long", init().setTransactionTimeoutMs(3_600_000));
    talk.ask("no timeout", init().setTransactionTimeoutMs(0));
    talk.ask("empty id", init().setTransactionalId(""));
    claim("first", init());
    talk.ask("nothing begun", end(producer, true));
    if (!kip890) {
      talk.ask("partition not added", produce(producer, 0));
      talk.ask("group not added", commitOffset(producer));
      talk.ask("unknown partition", addPartitions(producer, 0, 2));
    }
    for (int i = 0; i < 4; i++) {
      transact(i == 0 ? "first" : "after a marker");
    }
    fence();
    expire();
  }

  private void transact(String step) {
    boolean commit = talk.random.nextBoolean();
    for (int i = talk.random.nextInt(3); i >= 0; i--) {
      write(step, talk.random.nextInt(sequences.length));
    }
    if (talk.random.nextBoolean()) {
      if (!kip890) {
        talk.ask(step, addOffsets(producer));
      }
      talk.ask(step, commitOffset(producer));
      talk.ask("pending", outsider.fetchOffsets(talk, topic, 0));
      talk.ask(
          "pending, stable only", outsider.fetchOffsets(talk, topic, 0).setRequireStable(true));
    }
    read("open");
    talk.ask(
        "future epoch", end(new Producer(producer.id(), (short) (producer.epoch() + 5)), commit));
    talk.ask(
        "other producer id",
        end(new Producer(producer.id() + 1_000_000, producer.epoch()), commit));

    Producer ending = producer;
    EndTxnResponseData ended =
        talk.ask("commit=" + commit, end(ending, commit), EndTxnResponseData.class);
    // Kafka writes its markers after it has answered, and answers this one only after that.
    talk.ask("repeated", end(ending, commit));
    talk.ask("reversed", end(ending, !commit));
    talk.ask("after the end", produce(ending, 0));
    if (kip890) {
      talk.transcript.note("keeps its producer id", ended.producerId() == ending.id());
      producer = new Producer(ended.producerId(), ended.producerEpoch());
      Arrays.fill(sequences, 0);
    }
    read("ended");
    talk.ask("ended", outsider.fetchOffsets(talk, topic, 0).setRequireStable(true));
  }

  private void fence() {
    write("after a marker", 0);
    Producer zombie = producer;
    claim("successor", init());
    read("aborted by the successor");
    talk.ask("zombie", produce(zombie, 0));
    talk.ask("zombie", end(zombie, true));
    talk.ask("zombie", commitOffset(zombie));
    talk.ask("zombie", init().setProducerId(zombie.id()).setProducerEpoch(zombie.epoch()));
    if (!kip890) {
      talk.ask("zombie", addPartitions(zombie, 0));
      talk.ask("zombie", addOffsets(zombie));
    }
    write("successor, after a marker", 0);
    talk.ask("successor", end(producer, true));
    talk.ask("successor, repeated", end(producer, true));
    read("committed by the successor");
  }

  private void expire() {
    claim("hasty successor", init().setTransactionTimeoutMs(HASTY_TIMEOUT_MS));
    // One request opens the transaction, so the timeout cannot come between two.
    ApiMessage opening = kip890 ? produce(producer, 0) : addPartitions(producer, 0);
    talk.ask("hasty, after a marker", opening);
    talk.untilRefused("the timeout", opening);
    talk.ask("timed out", opening);
    talk.ask("timed out", produce(producer, 1));
    talk.ask("timed out", end(producer, true));
    talk.ask("timed out, aborting", end(producer, false));
    read("timed out");
    claim(
        "its own successor",
        init().setProducerId(producer.id()).setProducerEpoch(producer.epoch()));
    write("recovered, after a marker", 0);
  }

  private void claim(String step, InitProducerIdRequestData request) {
    InitProducerIdResponseData claimed = talk.ask(step, request, InitProducerIdResponseData.class);
    Arrays.fill(sequences, 0);
    producer = new Producer(claimed.producerId(), claimed.producerEpoch());
  }

  private void write(String step, int partition) {
    if (!kip890) {
      talk.ask(step, addPartitions(producer, partition));
    }
    ProduceRequestData request = produce(producer, partition);
    talk.ask(step, request);
    talk.ask(step + ", retried", request);
    sequences[partition]++;
  }

  /** Markers shift Kafka's offsets, so this compares what a consumer would deliver. */
  private void read(String step) {
    for (int partition = 0; partition < sequences.length; partition++) {
      for (IsolationLevel isolation : IsolationLevel.values()) {
        FetchResponseData.PartitionData fetched =
            talk.until(
                    "records",
                    topic.fetch(Topic.from(partition, 0)).setIsolationLevel(isolation.id()),
                    FetchResponseData.class,
                    any -> true)
                .responses()
                .get(0)
                .partitions()
                .get(0);
        boolean listedAlike =
            topic.endOffset(talk, partition, isolation)
                == (isolation == IsolationLevel.READ_COMMITTED
                    ? fetched.lastStableOffset()
                    : fetched.highWatermark());
        talk.transcript.note(
            "%s, %s of %s".formatted(step, isolation, partition),
            List.of(
                delivered(fetched),
                fetched.lastStableOffset() < fetched.highWatermark(),
                listedAlike));
      }
    }
  }

  /** A transaction that is listed as aborted runs up to its producer's next marker. */
  private static List<String> delivered(FetchResponseData.PartitionData fetched) {
    var values = new ArrayList<String>();
    boolean aborted = false;
    for (RecordBatch batch : FetchResponse.recordsOrFail(fetched).batches()) {
      aborted |=
          fetched.abortedTransactions() != null
              && fetched.abortedTransactions().stream()
                  .anyMatch(listed -> listed.firstOffset() == batch.baseOffset());
      if (batch.isControlBatch()) {
        aborted = false;
      } else if (!aborted) {
        batch.forEach(record -> values.add(Utils.utf8(record.value())));
      }
    }
    return values;
  }

  private InitProducerIdRequestData init() {
    return new InitProducerIdRequestData()
        .setTransactionalId(transactionalId)
        .setTransactionTimeoutMs(300_000);
  }

  private ProduceRequestData produce(Producer as, int partition) {
    // With an old timestamp, Kafka would begin a segment for the marker, and end a fetch there.
    var record = new SimpleRecord(System.currentTimeMillis(), ("v" + ++written).getBytes(UTF_8));
    return topic
        .produce(
            partition,
            MemoryRecords.withTransactionalRecords(
                RandomBatches.codec(talk), as.id(), as.epoch(), sequences[partition], record))
        .setTransactionalId(transactionalId);
  }

  private AddPartitionsToTxnRequestData addPartitions(Producer as, Integer... partitions) {
    var request =
        new AddPartitionsToTxnRequestData()
            .setV3AndBelowTransactionalId(transactionalId)
            .setV3AndBelowProducerId(as.id())
            .setV3AndBelowProducerEpoch(as.epoch());
    request
        .v3AndBelowTopics()
        .add(
            new AddPartitionsToTxnTopic().setName(topic.name()).setPartitions(List.of(partitions)));
    return request;
  }

  private AddOffsetsToTxnRequestData addOffsets(Producer as) {
    return new AddOffsetsToTxnRequestData()
        .setTransactionalId(transactionalId)
        .setProducerId(as.id())
        .setProducerEpoch(as.epoch())
        .setGroupId(outsider.group());
  }

  private TxnOffsetCommitRequestData commitOffset(Producer as) {
    return new TxnOffsetCommitRequestData()
        .setTransactionalId(transactionalId)
        .setProducerId(as.id())
        .setProducerEpoch(as.epoch())
        .setGroupId(outsider.group())
        .setTopics(
            List.of(
                new TxnOffsetCommitRequestTopic()
                    .setName(topic.name())
                    .setTopicId(topic.id())
                    .setPartitions(
                        List.of(
                            new TxnOffsetCommitRequestPartition().setCommittedOffset(++written)))));
  }

  private EndTxnRequestData end(Producer as, boolean commit) {
    return new EndTxnRequestData()
        .setTransactionalId(transactionalId)
        .setProducerId(as.id())
        .setProducerEpoch(as.epoch())
        .setCommitted(commit);
  }
}

package dev.lockstep.lab.explore.operation;

import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableList;
import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.ClaimTransactionalIdRequest;
import dev.lockstep.api.v1.EndTransactionRequest;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RegisterProducerRequest;
import dev.lockstep.api.v1.Transaction;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.driver.lockstep.Endpoint;
import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.workload.RunContext;
import dev.lockstep.lab.history.BankEvent;
import dev.lockstep.lab.history.BankEvent.Posting;
import dev.lockstep.lab.history.BankEvent.PostingsRead;
import dev.lockstep.lab.history.BankEvent.StableOffset;
import dev.lockstep.lab.history.Write;
import dev.lockstep.wire.Coordination;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * A topic with an account in each of two partitions, and a producer that moves money between them.
 */
final class TransferClient {
  static final String TOPIC = "ledger";

  static final ImmutableList<String> ACCOUNTS = ImmutableList.of("payer", "payee");

  /** Outlasts most faults, and is short enough to wait for. */
  static final Duration TIMEOUT = Duration.ofSeconds(10);

  private final Transaction.Builder transaction =
      Transaction.newBuilder().setTransactionalId("transfers");

  static void createTopic(RunContext context) {
    context.createTopic(TOPIC, ACCOUNTS.size(), InProcessCluster.SEEDS.size(), Map.of());
    context.model().names().expect(Coordination.TOPIC);
  }

  void open(RunContext context) {
    createTopic(context);
    var register = RegisterProducerRequest.getDefaultInstance();
    transaction.setProducerId(
        context
            .call("a producer id", node -> node.log().registerProducer(register))
            .getProducerId());
    var claim =
        ClaimTransactionalIdRequest.newBuilder()
            .setTransactionalId(transaction.getTransactionalId())
            .setProducerId(transaction.getProducerId())
            .setTimeoutMs((int) TIMEOUT.toMillis())
            .build();
    context.call("the transactional id", node -> node.transactions().claimTransactionalId(claim));
    context.until("the coordinators to start", context::isHealthy);
  }

  /** One transaction. Returns its postings if it has committed. */
  List<Posting> transfer(RunContext context, boolean commit) {
    BankEvent.Transaction recorded =
        context.recorder().beginTransaction(TransferClient::postingsOf);
    boolean written =
        recorded.postings().stream()
            .allMatch(posting -> send(context, node -> node.log().produce(requestFor(posting))));
    var end =
        EndTransactionRequest.newBuilder()
            .setTransaction(transaction)
            .setCommit(commit && written)
            .build();
    boolean committed =
        send(context, node -> node.transactions().endTransaction(end)) && end.getCommit();
    context
        .recorder()
        .complete(recorded, committed ? Write.Outcome.ACKNOWLEDGED : Write.Outcome.NOT_WRITTEN);
    transaction.setEpoch(transaction.getEpoch() + 1);
    return committed ? recorded.postings() : List.of();
  }

  static List<Posting> postingsOf(long id) {
    return List.of(
        new Posting(id, id, ACCOUNTS.get(0), -1), new Posting(id, id, ACCOUNTS.get(1), 1));
  }

  /** Repeats the call until it succeeds. False if the transaction has timed out instead. */
  private static boolean send(RunContext context, Function<Endpoint, ?> call) {
    return context.call(
        "an answer about the transaction",
        node -> node.succeedsUnless(Reason.REASON_TRANSACTION_EXPIRED, call));
  }

  private ProduceRequest requestFor(Posting posting) {
    ProduceRequest.Builder request =
        ProduceRequest.newBuilder()
            .setTopic(TOPIC)
            .setPartition(ACCOUNTS.indexOf(posting.account()))
            .setTransactionalId(transaction.getTransactionalId());
    request
        .getProducerBuilder()
        .setProducerId(transaction.getProducerId())
        .setEpoch(transaction.getEpoch());
    request
        .addRecordsBuilder()
        .setKey(ByteString.copyFromUtf8(posting.account()))
        .setValue(ByteString.copyFromUtf8(valueOf(posting)));
    return request.build();
  }

  static String valueOf(Posting posting) {
    return posting.transaction() + " " + posting.amount();
  }

  /** Records, for the checkers, whether any transaction stays open and what each replica serves. */
  static void audit(RunContext context) {
    for (TopicPartition partition : partitions(TOPIC)) {
      Function<Endpoint, StableOffset> ask =
          node ->
              new StableOffset(
                  partition,
                  node.latestOffset(partition, Isolation.ISOLATION_COMMITTED),
                  node.latestOffset(partition, Isolation.ISOLATION_UNCOMMITTED));
      context
          .waiter()
          .within(TIMEOUT.multipliedBy(2), () -> ask.apply(context.cluster().any()).isAtEnd());
      context.recorder().add(context.call("the offsets of " + partition, ask));
    }
    for (String replica : InProcessCluster.SEEDS) {
      Supplier<List<Posting>> read = () -> read(context.cluster().at(replica), TOPIC);
      recordRead(context, replica, context.waiter().forCall(replica + " to be read", read));
    }
  }

  /** From the acknowledgement on, the last stable offsets must include a commit. */
  static void readAfterCommit(RunContext context) {
    recordRead(
        context,
        "A reader just after the commit",
        context.call("the commit to be read", node -> read(node, TOPIC)));
  }

  /** The reader must have been given every transaction that is committed. */
  private static void recordRead(RunContext context, String reader, List<Posting> postings) {
    var latest = new HashMap<String, Posting>();
    postings.forEach(posting -> latest.put(posting.account(), posting));
    context.recorder().add(new PostingsRead(reader, /* complete= */ true, postings, latest));
  }

  /** The committed postings of the node's own replicas. */
  static List<Posting> read(Endpoint node, String topic) {
    var postings = new ArrayList<Posting>();
    for (TopicPartition partition : partitions(topic)) {
      for (Record record :
          node.read(partition, node.latestOffset(partition, Isolation.ISOLATION_COMMITTED))) {
        List<String> words = Splitter.on(' ').splitToList(record.getValue().toStringUtf8());
        long id = Long.parseLong(words.get(0));
        postings.add(
            new Posting(id, id, record.getKey().toStringUtf8(), Long.parseLong(words.get(1))));
      }
    }
    return postings;
  }

  private static List<TopicPartition> partitions(String topic) {
    return List.of(new TopicPartition(topic, 0), new TopicPartition(topic, 1));
  }
}

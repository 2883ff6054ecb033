package dev.lockstep.lab.explore.operation;

import com.google.common.base.Splitter;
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
import dev.lockstep.lab.explore.cluster.Endpoint;
import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.event.GroupNames;
import dev.lockstep.lab.explore.workload.Scene;
import dev.lockstep.lab.history.Books;
import dev.lockstep.lab.history.Write;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * A topic with an account in each of two partitions, and a producer that moves money between them.
 */
final class Ledger {
  static final String TOPIC = "ledger";

  private static final List<String> ACCOUNTS = List.of("payer", "payee");

  /** Outlasts most faults, and is short enough to wait for. */
  private static final Duration TIMEOUT = Duration.ofSeconds(10);

  private final Transaction.Builder transaction =
      Transaction.newBuilder().setTransactionalId("teller");

  void open(Scene scene) {
    scene.createTopic(TOPIC, ACCOUNTS.size(), InProcessCluster.SEEDS.size(), Map.of());
    scene.observations().names().expect(GroupNames.COORDINATORS);
    transaction.setProducerId(
        scene
            .call(
                "a producer id",
                node -> node.log().registerProducer(RegisterProducerRequest.getDefaultInstance()))
            .getProducerId());
    var claim =
        ClaimTransactionalIdRequest.newBuilder()
            .setTransactionalId(transaction.getTransactionalId())
            .setProducerId(transaction.getProducerId())
            .setTimeoutMs((int) TIMEOUT.toMillis())
            .build();
    scene.call("the transactional id", node -> node.transactions().claimTransactionalId(claim));
    scene.until("the coordinators to start", scene::isHealthy);
  }

  /** One transaction. Returns its postings if it has committed. */
  List<Books.Posting> transfer(Scene scene, boolean commit) {
    Books.Deal deal =
        scene
            .recorder()
            .books()
            .open(
                id ->
                    List.of(
                        new Books.Posting(id, id, ACCOUNTS.get(0), -1),
                        new Books.Posting(id, id, ACCOUNTS.get(1), 1)));
    boolean written =
        deal.postings().stream()
            .allMatch(posting -> send(scene, node -> node.log().produce(requestFor(posting))));
    var end =
        EndTransactionRequest.newBuilder()
            .setTransaction(transaction)
            .setCommit(commit && written)
            .build();
    boolean committed =
        send(scene, node -> node.transactions().endTransaction(end)) && end.getCommit();
    scene
        .recorder()
        .books()
        .settle(deal, committed ? Write.Fate.ACKNOWLEDGED : Write.Fate.NOT_WRITTEN);
    transaction.setEpoch(transaction.getEpoch() + 1);
    return committed ? deal.postings() : List.of();
  }

  /** Repeats the call until it succeeds. False if the transaction has timed out instead. */
  private static boolean send(Scene scene, Function<Endpoint, ?> call) {
    return scene.call(
        "an answer about the transaction",
        node -> node.succeedsUnless(Reason.REASON_TRANSACTION_EXPIRED, call));
  }

  private ProduceRequest requestFor(Books.Posting posting) {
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
        .setValue(ByteString.copyFromUtf8(posting.deal() + " " + posting.amount()));
    return request.build();
  }

  /** Records, for the checkers, whether any transaction stays open and what each replica serves. */
  static void audit(Scene scene) {
    for (TopicPartition partition : partitions(TOPIC)) {
      scene
          .patience()
          .within(
              TIMEOUT.multipliedBy(2), () -> isClosed(horizon(scene.cluster().any(), partition)));
      Books.Horizon horizon =
          scene.call("the offsets of " + partition, node -> horizon(node, partition));
      scene.recorder().books().add(horizon);
    }
    for (String replica : InProcessCluster.SEEDS) {
      recordStatement(
          scene,
          replica,
          scene
              .patience()
              .forCall(replica + " to be read", () -> read(scene.cluster().at(replica), TOPIC)));
    }
  }

  /** The reader must have been given every transaction that is committed. */
  static void recordStatement(Scene scene, String reader, List<Books.Posting> postings) {
    var latest = new HashMap<String, Books.Posting>();
    postings.forEach(posting -> latest.put(posting.account(), posting));
    scene.recorder().books().add(new Books.Statement(reader, /* whole= */ true, postings, latest));
  }

  /** The committed postings of the node's own replicas. */
  static List<Books.Posting> read(Endpoint node, String topic) {
    var postings = new ArrayList<Books.Posting>();
    for (TopicPartition partition : partitions(topic)) {
      for (Record record :
          node.read(partition, node.latestOffset(partition, Isolation.ISOLATION_COMMITTED))) {
        List<Long> numbers =
            Splitter.on(' ')
                .splitToStream(record.getValue().toStringUtf8())
                .map(Long::valueOf)
                .toList();
        postings.add(
            new Books.Posting(
                numbers.get(0), numbers.get(0), record.getKey().toStringUtf8(), numbers.get(1)));
      }
    }
    return postings;
  }

  private static boolean isClosed(Books.Horizon horizon) {
    return horizon.stableOffset() >= horizon.endOffset();
  }

  private static Books.Horizon horizon(Endpoint node, TopicPartition partition) {
    return new Books.Horizon(
        partition,
        node.latestOffset(partition, Isolation.ISOLATION_COMMITTED),
        node.latestOffset(partition, Isolation.ISOLATION_UNCOMMITTED));
  }

  private static List<TopicPartition> partitions(String topic) {
    return IntStream.range(0, ACCOUNTS.size())
        .mapToObj(number -> new TopicPartition(topic, number))
        .toList();
  }
}

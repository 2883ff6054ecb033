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
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** One transaction, which takes money from an account in one partition to one in another. */
final class Transfer implements Procedure {
  private static final String LEDGER = "ledger";
  private static final List<String> ACCOUNTS = List.of("payer", "payee");

  /** Outlasts most faults, and is short enough to wait for. */
  private static final Duration TIMEOUT = Duration.ofSeconds(10);

  private final boolean commit;
  private final Transaction.Builder transaction =
      Transaction.newBuilder().setTransactionalId("teller");

  Transfer(boolean commit) {
    this.commit = commit;
  }

  @Override
  public void prepare(Scene scene) {
    scene.createTopic(LEDGER, ACCOUNTS.size(), InProcessCluster.SEEDS.size(), Map.of());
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

  @Override
  public void perform(Scene scene) {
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
    if (committed) {
      // From the acknowledgement on, the last stable offsets must include it.
      recordStatement(scene, "A reader after the commit", scene.cluster()::any);
    }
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
            .setTopic(LEDGER)
            .setPartition(ACCOUNTS.indexOf(posting.account()))
            .setTransactionalId(transaction.getTransactionalId());
    request.getProducerBuilder().setProducerId(transaction.getProducerId());
    request
        .addRecordsBuilder()
        .setKey(ByteString.copyFromUtf8(posting.account()))
        .setValue(ByteString.copyFromUtf8(posting.deal() + " " + posting.amount()));
    return request.build();
  }

  @Override
  public void audit(Scene scene) {
    for (TopicPartition partition : partitions()) {
      scene
          .patience()
          .within(
              TIMEOUT.multipliedBy(2), () -> isClosed(horizon(scene.cluster().any(), partition)));
      Books.Horizon horizon =
          scene.call("the offsets of " + partition, node -> horizon(node, partition));
      scene.recorder().books().add(horizon);
    }
    for (String replica : InProcessCluster.SEEDS) {
      recordStatement(scene, replica, () -> scene.cluster().at(replica));
    }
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

  private static void recordStatement(Scene scene, String reader, Supplier<Endpoint> replica) {
    Books.Statement statement =
        scene.patience().forCall("the ledger to be read", () -> statement(reader, replica.get()));
    scene.recorder().books().add(statement);
  }

  private static Books.Statement statement(String reader, Endpoint replica) {
    var postings = new ArrayList<Books.Posting>();
    var latest = new HashMap<String, Books.Posting>();
    for (TopicPartition partition : partitions()) {
      for (Record record :
          replica.read(partition, replica.latestOffset(partition, Isolation.ISOLATION_COMMITTED))) {
        List<Long> numbers =
            Splitter.on(' ')
                .splitToStream(record.getValue().toStringUtf8())
                .map(Long::valueOf)
                .toList();
        var posting =
            new Books.Posting(
                numbers.get(0), numbers.get(0), record.getKey().toStringUtf8(), numbers.get(1));
        postings.add(posting);
        latest.put(posting.account(), posting);
      }
    }
    return new Books.Statement(reader, /* whole= */ true, postings, latest);
  }

  private static List<TopicPartition> partitions() {
    return IntStream.range(0, ACCOUNTS.size())
        .mapToObj(number -> new TopicPartition(LEDGER, number))
        .toList();
  }
}

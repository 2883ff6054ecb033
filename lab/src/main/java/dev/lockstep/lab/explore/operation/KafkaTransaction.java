package dev.lockstep.lab.explore.operation;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.explore.cluster.KafkaEndpoint;
import dev.lockstep.lab.explore.workload.RunContext;
import dev.lockstep.lab.history.BankEvent;
import dev.lockstep.lab.history.BankEvent.Posting;
import dev.lockstep.lab.history.Write;
import java.util.function.Function;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.message.EndTxnResponseData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.requests.FindCoordinatorRequest.CoordinatorType;

/**
 * A Kafka producer takes its id, writes to two partitions and commits, in the requests of KIP-890.
 */
final class KafkaTransaction implements Procedure {
  private static final String ID = "kafka-transfers";
  private static final int INIT_VERSION = 5;
  private static final int END_VERSION = 5;

  @Override
  public void prepare(RunContext context) {
    TransferClient.createTopic(context);
    context.callKafka(
        "the coordinators", node -> node.findCoordinator(CoordinatorType.TRANSACTION, ID));
    context.until("the coordinators to start", context::isHealthy);
  }

  @Override
  public void perform(RunContext context) {
    InitProducerIdResponseData producer =
        context.callKafka("a producer id", KafkaTransaction::init);
    BankEvent.Transaction recorded =
        context.recorder().beginTransaction(TransferClient::postingsOf);
    boolean committed =
        recorded.postings().stream()
                .allMatch(posting -> send(context, node -> write(node, producer, posting)))
            && send(context, node -> commit(node, producer));
    context
        .recorder()
        .complete(recorded, committed ? Write.Outcome.ACKNOWLEDGED : Write.Outcome.NOT_WRITTEN);
    if (committed) {
      TransferClient.readAfterCommit(context);
    }
  }

  private static InitProducerIdResponseData init(KafkaEndpoint node) {
    var request =
        new InitProducerIdRequestData()
            .setTransactionalId(ID)
            .setTransactionTimeoutMs((int) TransferClient.TIMEOUT.toMillis());
    var answer = node.call(request, INIT_VERSION, InitProducerIdResponseData.class);
    node.check(answer.errorCode());
    return answer;
  }

  /** Repeats the request until it succeeds. False if the producer is fenced, as by a timeout. */
  private static boolean send(RunContext context, Function<KafkaEndpoint, Short> request) {
    return context.callKafka(
        "an answer about the transaction",
        node -> {
          Errors error = Errors.forCode(request.apply(node));
          if (error == Errors.INVALID_PRODUCER_EPOCH || error == Errors.PRODUCER_FENCED) {
            return false;
          }
          node.check(error.code());
          return true;
        });
  }

  private static short write(
      KafkaEndpoint node, InitProducerIdResponseData producer, Posting posting) {
    var record =
        new SimpleRecord(
            System.currentTimeMillis(),
            posting.account().getBytes(UTF_8),
            TransferClient.valueOf(posting).getBytes(UTF_8));
    MemoryRecords batch =
        MemoryRecords.withTransactionalRecords(
            Compression.NONE, producer.producerId(), producer.producerEpoch(), 0, record);
    var partition =
        new TopicPartition(
            TransferClient.TOPIC, TransferClient.ACCOUNTS.indexOf(posting.account()));
    return node.produce(partition, batch, ID).errorCode();
  }

  private static short commit(KafkaEndpoint node, InitProducerIdResponseData producer) {
    var request =
        new EndTxnRequestData()
            .setTransactionalId(ID)
            .setProducerId(producer.producerId())
            .setProducerEpoch(producer.producerEpoch())
            .setCommitted(true);
    return node.call(request, END_VERSION, EndTxnResponseData.class).errorCode();
  }

  @Override
  public void audit(RunContext context) {
    TransferClient.audit(context);
  }
}

package dev.lockstep.lab.driver.lockstep;

import com.google.common.net.HostAndPort;
import dev.lockstep.client.producer.Acks;
import dev.lockstep.lab.driver.ProducerDriver;
import dev.lockstep.lab.driver.TransactionDriver;
import dev.lockstep.lab.driver.kafka.KafkaBroker;
import dev.lockstep.lab.history.ReadRecord;
import dev.lockstep.lab.host.Testbed;
import java.util.List;
import java.util.Map;

/** Lockstep, written and read by the code that drives Kafka. The operator's calls stay native. */
public final class LockstepKafkaPartition extends LockstepPartition {
  private final Map<String, String> producerSettings;

  public LockstepKafkaPartition(Testbed testbed, Map<String, String> producerSettings) {
    super(testbed, Acks.MAJORITY, /* withKafka= */ true);
    this.producerSettings = producerSettings;
  }

  @Override
  public ProducerDriver newProducer() {
    return cluster.kafka().producer(producerSettings);
  }

  @Override
  public TransactionDriver newTransactionDriver(String id) {
    return cluster.kafka().transactions(producerSettings, id);
  }

  @Override
  public List<ReadRecord> served(String node) {
    var address = HostAndPort.fromString(cluster.kafkaAddressOf(node));
    return new KafkaBroker(node, address, ANSWER_TIMEOUT).read(PARTITION);
  }
}

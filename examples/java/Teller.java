import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.consumer.GroupConsumer;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.producer.TransactionalProducer;
import java.time.Duration;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Turns each "FROM TO AMOUNT" in the topic transfers into a debit and a credit in postings, exactly
 * once. Run as many as you like, each under a name of its own, and kill them at any time.
 */
public final class Teller {
  private static final Pattern TRANSFER = Pattern.compile("(\\S+) (\\S+) (\\d+)");

  private Teller() {}

  public static void main(String[] arguments) {
    String name = arguments.length > 0 ? arguments[0] : "teller-1";
    String servers = arguments.length > 1 ? arguments[1] : "127.0.0.1:9401";
    try (Lockstep lockstep = Lockstep.builder().servers(servers).build()) {
      while (true) {
        try {
          work(lockstep, name);
        } catch (LockstepException e) {
          if (!e.isRetriable()
              && e.reason() != Reason.NOT_OWNER
              && e.reason() != Reason.TRANSACTION_EXPIRED) {
            throw e;
          }
          System.err.println("Starting over: " + e.getMessage());
        }
      }
    }
  }

  /** Claiming the id ends its last transaction, and a new member resumes after that. */
  private static void work(Lockstep lockstep, String name) {
    try (GroupConsumer member = lockstep.consumer().commitManually().buildInGroup("tellers");
        TransactionalProducer producer = lockstep.producer().buildTransactional(name)) {
      member.subscribe(List.of("transfers"));
      while (true) {
        List<ConsumerRecord> transfers = member.poll(Duration.ofSeconds(1));
        if (!transfers.isEmpty()) {
          producer.begin();
          transfers.forEach(transfer -> post(transfer, producer));
          producer.addOffsets(member.offsets());
          producer.commit();
        }
      }
    }
  }

  private static void post(ConsumerRecord record, TransactionalProducer producer) {
    byte[] value = record.value();
    Matcher transfer = TRANSFER.matcher(value == null ? "" : new String(value, UTF_8));
    if (transfer.matches()) {
      producer.send(posting(transfer.group(1), "-" + transfer.group(3)));
      producer.send(posting(transfer.group(2), transfer.group(3)));
    } else {
      System.err.printf("Skipped offset %s of %s.%n", record.offset(), record.topicPartition());
    }
  }

  private static ProducerRecord posting(String account, String amount) {
    return ProducerRecord.of("postings", account.getBytes(UTF_8), amount.getBytes(UTF_8));
  }
}

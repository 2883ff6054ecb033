package dev.lockstep.lab.workload;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableList;
import com.google.common.primitives.Longs;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.BankEvent.Posting;
import dev.lockstep.lab.history.CleanupPolicy;
import dev.lockstep.wire.Coordination;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** The bank's topics, and the form of their records. */
public final class BankTopics {
  static final String TRANSFERS = "transfers";
  static final String POSTINGS = "postings";

  /** Each account's last posting, so that transactions meet compaction. */
  static final String LATEST = "latest-postings";

  static final String PROCESSORS = "processors";
  static final String AUDITORS = "auditors";

  public static final ImmutableList<NewTopic> TOPICS =
      ImmutableList.of(
          NewTopic.named(TRANSFERS).withPartitions(3),
          NewTopic.named(POSTINGS).withPartitions(2),
          NewTopic.named(LATEST).withPartitions(1).withSettings(CleanupPolicy.COMPACT.settings()));

  private static final int ACCOUNTS = 16;
  private static final Splitter WORDS = Splitter.on(' ');

  private BankTopics() {}

  static List<TopicPartition> partitionsOf(String... topics) {
    return TOPICS.stream()
        .filter(topic -> List.of(topics).contains(topic.name()))
        .flatMap(t -> WorkloadTopics.partitions(t.name(), t.partitions().orElseThrow()).stream())
        .toList();
  }

  /** With those of the coordinators. */
  public static List<TopicPartition> partitions() {
    return Stream.concat(
            partitionsOf(TRANSFERS, POSTINGS, LATEST).stream(),
            WorkloadTopics.partitions(Coordination.TOPIC, Coordination.COORDINATORS).stream())
        .toList();
  }

  static ProducerRecord transfer(long id, SplittableRandom random) {
    int from = random.nextInt(ACCOUNTS);
    int to = random.nextInt(ACCOUNTS);
    String words = "%s a%s a%s %s".formatted(id, from, to, 1 + random.nextInt(1000));
    return ProducerRecord.of(TRANSFERS, Longs.toByteArray(id), words.getBytes(UTF_8));
  }

  /** A transfer that is in no input. Its id is that of its transaction, negated. */
  static List<Posting> directTransfer(long transaction, SplittableRandom random) {
    int amount = 1 + random.nextInt(1000);
    return List.of(
        new Posting(transaction, -transaction, "a" + random.nextInt(ACCOUNTS), -amount),
        new Posting(transaction, -transaction, "a" + random.nextInt(ACCOUNTS), amount));
  }

  static long idOf(ConsumerRecord transfer) {
    return Long.parseLong(wordsOf(transfer).get(0));
  }

  static Stream<Posting> postingsOf(ConsumerRecord transfer, long transaction) {
    List<String> words = wordsOf(transfer);
    long amount = Long.parseLong(words.get(3));
    return Stream.of(
        new Posting(transaction, idOf(transfer), words.get(1), -amount),
        new Posting(transaction, idOf(transfer), words.get(2), amount));
  }

  static ProducerRecord recordOf(Posting posting, String topic) {
    String words =
        "%s %s %s %s"
            .formatted(
                posting.transaction(), posting.transfer(), posting.account(), posting.amount());
    return ProducerRecord.of(topic, posting.account().getBytes(UTF_8), words.getBytes(UTF_8));
  }

  static Posting postingIn(byte[] value) {
    List<String> words = WORDS.splitToList(new String(value, UTF_8));
    return new Posting(
        Long.parseLong(words.get(0)),
        Long.parseLong(words.get(1)),
        words.get(2),
        Long.parseLong(words.get(3)));
  }

  private static List<String> wordsOf(ConsumerRecord record) {
    return WORDS.splitToList(new String(requireNonNull(record.value()), UTF_8));
  }
}

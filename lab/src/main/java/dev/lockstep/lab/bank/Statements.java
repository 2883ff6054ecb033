package dev.lockstep.lab.bank;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableList;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerBuilder;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.Books;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Reads the committed postings from the beginning. For one thread. */
final class Statements implements AutoCloseable {
  private static final Duration POLL = Duration.ofMillis(100);
  private static final ImmutableList<TopicPartition> PARTITIONS =
      ImmutableList.copyOf(Bank.partitionsOf(Bank.POSTINGS, Bank.LATEST));

  private final String name;
  private final Consumer consumer;
  private final List<Books.Posting> postings = new ArrayList<>();
  private final Map<String, Books.Posting> latest = new HashMap<>();

  Statements(String name, ConsumerBuilder builder) {
    this.name = name;
    consumer = builder.build();
    consumer.assign(PARTITIONS);
  }

  void poll() {
    for (ConsumerRecord record : consumer.poll(POLL)) {
      Books.Posting posting = Bank.postingIn(record);
      if (record.topicPartition().topic().equals(Bank.POSTINGS)) {
        postings.add(posting);
      } else {
        latest.put(posting.account(), posting);
      }
    }
  }

  boolean readTo(Map<TopicPartition, Long> ends) {
    for (int before = -1; before < postings.size(); poll()) {
      before = postings.size();
    }
    return PARTITIONS.stream()
        .allMatch(partition -> consumer.position(partition) >= requireNonNull(ends.get(partition)));
  }

  Books.Statement statement(boolean whole) {
    return new Books.Statement(name, whole, List.copyOf(postings), Map.copyOf(latest));
  }

  @Override
  public void close() {
    consumer.close();
  }
}

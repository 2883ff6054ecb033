package dev.lockstep.lab.workload;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableList;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerBuilder;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.BankEvent.Posting;
import dev.lockstep.lab.history.BankEvent.PostingsRead;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Reads the committed postings from the beginning. For one thread. */
final class PostingReader implements AutoCloseable {
  private static final Duration POLL = Duration.ofMillis(100);
  private static final ImmutableList<TopicPartition> PARTITIONS =
      ImmutableList.copyOf(BankTopics.partitionsOf(BankTopics.POSTINGS, BankTopics.LATEST));

  private final String name;
  private final Consumer consumer;
  private final List<Posting> postings = new ArrayList<>();
  private final Map<String, Posting> latest = new HashMap<>();

  PostingReader(String name, ConsumerBuilder builder) {
    this.name = name;
    consumer = builder.build();
    consumer.assign(PARTITIONS);
  }

  void poll() {
    for (ConsumerRecord record : consumer.poll(POLL)) {
      Posting posting = BankTopics.postingIn(record);
      if (record.topicPartition().topic().equals(BankTopics.POSTINGS)) {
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

  PostingsRead result(boolean whole) {
    return new PostingsRead(name, whole, List.copyOf(postings), Map.copyOf(latest));
  }

  @Override
  public void close() {
    consumer.close();
  }
}

package dev.lockstep.lab.workload;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Lists;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerBuilder;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.driver.kafka.KafkaClients;
import dev.lockstep.lab.history.BankEvent.Posting;
import dev.lockstep.lab.history.BankEvent.PostingsRead;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.ToLongFunction;
import org.apache.kafka.clients.consumer.CloseOptions;

/** Reads the committed postings from the beginning. For one thread. */
final class PostingReader implements AutoCloseable {
  private static final Duration POLL = Duration.ofMillis(100);
  private static final ImmutableList<TopicPartition> PARTITIONS =
      ImmutableList.copyOf(BankTopics.partitionsOf(BankTopics.POSTINGS, BankTopics.LATEST));

  /** A consumer of either protocol. A poll gives each record's topic and value. */
  private record Source(
      java.util.function.Consumer<BiConsumer<String, byte[]>> poll,
      ToLongFunction<TopicPartition> position,
      Runnable closer) {}

  private final String name;
  private final Source source;
  private final List<Posting> postings = new ArrayList<>();
  private final Map<String, Posting> latest = new HashMap<>();

  PostingReader(String name, ConsumerBuilder builder) {
    this.name = name;
    Consumer consumer = builder.build();
    consumer.assign(PARTITIONS);
    source =
        new Source(
            sink ->
                consumer
                    .poll(POLL)
                    .forEach(
                        r -> sink.accept(r.topicPartition().topic(), requireNonNull(r.value()))),
            consumer::position,
            consumer::close);
  }

  PostingReader(String name, KafkaClients kafka) {
    this.name = name;
    var settings = new HashMap<>(KafkaTimeouts.ofConsumer());
    settings.put("isolation.level", "read_committed");
    settings.put("auto.offset.reset", "earliest");
    var consumer = kafka.newConsumer(settings);
    consumer.assign(Lists.transform(PARTITIONS, PostingReader::inKafka));
    source =
        new Source(
            sink -> consumer.poll(POLL).forEach(r -> sink.accept(r.topic(), r.value())),
            partition -> consumer.position(inKafka(partition)),
            () -> consumer.close(CloseOptions.timeout(Duration.ZERO)));
  }

  private static org.apache.kafka.common.TopicPartition inKafka(TopicPartition partition) {
    return new org.apache.kafka.common.TopicPartition(partition.topic(), partition.partition());
  }

  void poll() {
    source
        .poll()
        .accept(
            (topic, value) -> {
              Posting posting = BankTopics.postingIn(value);
              if (topic.equals(BankTopics.POSTINGS)) {
                postings.add(posting);
              } else {
                latest.put(posting.account(), posting);
              }
            });
  }

  boolean readTo(Map<TopicPartition, Long> ends) {
    for (int before = -1; before < postings.size(); poll()) {
      before = postings.size();
    }
    return PARTITIONS.stream()
        .allMatch(
            partition ->
                source.position().applyAsLong(partition) >= requireNonNull(ends.get(partition)));
  }

  PostingsRead result(boolean whole) {
    return new PostingsRead(name, whole, List.copyOf(postings), Map.copyOf(latest));
  }

  @Override
  public void close() {
    source.closer().run();
  }
}

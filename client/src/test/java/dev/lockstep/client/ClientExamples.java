package dev.lockstep.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.consumer.Bookmark;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.consumer.GroupConsumer;
import dev.lockstep.client.consumer.TableView;
import dev.lockstep.client.errors.ConditionFailedException;
import dev.lockstep.client.errors.OffsetOutOfRangeException;
import dev.lockstep.client.errors.Outcome;
import dev.lockstep.client.errors.WriteException;
import dev.lockstep.client.producer.Acknowledgement;
import dev.lockstep.client.producer.Compression;
import dev.lockstep.client.producer.Condition;
import dev.lockstep.client.producer.ConditionalProducer;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.producer.TransactionalProducer;
import dev.lockstep.client.records.TopicPartition;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.BooleanSupplier;

/** The code shown in docs/client.md and in the client's Javadoc. */
final class ClientExamples {
  private ClientExamples() {}

  static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }

  static Lockstep connectSecurely(String servers, String token) {
    return Lockstep.builder().servers(servers).tls(Path.of("ca.crt")).token(token).build();
  }

  static void firstRecord(String servers, java.util.function.Consumer<ConsumerRecord> handler) {
    try (Lockstep lockstep = Lockstep.builder().servers(servers).build()) {
      lockstep.admin().createTopic(NewTopic.named("orders").withPartitions(3));

      try (Producer producer = lockstep.producer().build()) {
        producer.send(ProducerRecord.of("orders", bytes("order-17"), bytes("paid"))).join();
      }

      try (Consumer consumer = lockstep.consumer().build()) {
        consumer.assign(consumer.partitionsOf("orders"));
        consumer.poll(Duration.ofSeconds(10)).forEach(handler);
      }
    }
  }

  static List<Acknowledgement> sendMany(Lockstep lockstep, List<String> payments) {
    try (Producer producer = lockstep.producer().compression(Compression.LZ4).build()) {
      var sent = new ArrayList<CompletableFuture<Acknowledgement>>();
      for (String payment : payments) {
        sent.add(producer.send(ProducerRecord.of("orders", bytes("order-17"), bytes(payment))));
      }
      return sent.stream().map(CompletableFuture::join).toList();
    }
  }

  static String sendAndReport(Producer producer, ProducerRecord record) {
    try {
      return "stored at offset " + producer.send(record).join().offset();
    } catch (CompletionException e) {
      WriteException failure = (WriteException) e.getCause();
      return failure.outcome() == Outcome.NOT_WRITTEN
          ? "not stored: " + failure.reason()
          : "perhaps stored: " + failure.reason();
    }
  }

  static void readToTheEnd(Lockstep lockstep, java.util.function.Consumer<ConsumerRecord> handler) {
    try (Consumer consumer = lockstep.consumer().build()) {
      List<TopicPartition> partitions = consumer.partitionsOf("orders");
      consumer.assign(partitions);
      Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
      while (partitions.stream().anyMatch(p -> consumer.position(p) < ends.get(p))) {
        consumer.poll(Duration.ofMillis(100)).forEach(handler);
      }
    }
  }

  static String saveAndResume(Consumer consumer, TopicPartition partition) {
    String saved = consumer.bookmark(partition).toString();
    // Later, in any consumer that is assigned the partition:
    consumer.seek(Bookmark.parse(saved));
    return saved;
  }

  static void share(
      Lockstep lockstep,
      BooleanSupplier running,
      java.util.function.Consumer<ConsumerRecord> handler) {
    try (GroupConsumer member = lockstep.consumer().buildInGroup("billing")) {
      member.subscribe(List.of("orders"));
      while (running.getAsBoolean()) {
        member.poll(Duration.ofMillis(100)).forEach(handler);
      }
      member.commit();
    }
  }

  static void pauseWhileBusy(GroupConsumer member, boolean busy) {
    if (busy) {
      member.pause(member.assignment());
    } else {
      member.resume(member.paused());
    }
  }

  static void sellTea(Lockstep lockstep) {
    try (TransactionalProducer producer = lockstep.producer().buildTransactional("checkout")) {
      producer.begin();
      producer.send(ProducerRecord.of("orders", bytes("order-17"), bytes("paid")));
      producer.send(ProducerRecord.of("stock", bytes("tea"), bytes("-1")));
      producer.commit();
    }
  }

  static Optional<byte[]> priceOfTea(Lockstep lockstep) {
    try (TableView prices = lockstep.consumer().buildTableView("prices")) {
      prices.awaitCaughtUp(Duration.ofMinutes(1));
      return prices.get(bytes("tea")).map(ConsumerRecord::value);
    }
  }

  static String setPriceOfTea(Lockstep lockstep, String price) {
    ConditionalProducer producer = lockstep.producer().buildConditional();
    Condition unchanged =
        lockstep
            .get("prices", bytes("tea"))
            .map(current -> Condition.keyOffset(current.offset()))
            .orElse(Condition.keyAbsent());
    try {
      producer.append(ProducerRecord.of("prices", bytes("tea"), bytes(price)), unchanged);
      return "stored";
    } catch (ConditionFailedException e) {
      return e.outcome() == Outcome.NOT_WRITTEN ? "another writer came first" : "perhaps stored";
    }
  }

  static List<ConsumerRecord> pollOrRestart(Consumer consumer) {
    try {
      return consumer.poll(Duration.ofSeconds(10));
    } catch (OffsetOutOfRangeException e) {
      consumer.seek(e.partition(), e.startOffset());
      return List.of();
    }
  }
}

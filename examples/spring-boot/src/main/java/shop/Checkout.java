package shop;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.client.producer.Acknowledgement;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import java.util.concurrent.CompletableFuture;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** Answers a request once its record is durable. */
@RestController
class Checkout {
  private final Producer producer;

  Checkout(Producer producer) {
    this.producer = producer;
  }

  @PostMapping("/purchases/{item}")
  CompletableFuture<Acknowledgement> buy(@PathVariable String item) {
    return producer.send(ProducerRecord.of(Shop.TOPIC, null, item.getBytes(UTF_8)));
  }
}

package shop;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.consumer.GroupConsumer;
import dev.lockstep.client.errors.LockstepException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.availability.AvailabilityChangeEvent;
import org.springframework.boot.availability.LivenessState;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.context.SmartLifecycle;
import org.springframework.stereotype.Component;

/** A group's member on its own thread. Spring stops it before it closes the client. */
@Component
class Shipping implements SmartLifecycle {
  private static final Logger log = LoggerFactory.getLogger(Shipping.class);

  private final Lockstep lockstep;
  private final ApplicationEventPublisher events;
  private volatile boolean running;
  private Thread thread;

  Shipping(Lockstep lockstep, ApplicationEventPublisher events) {
    this.lockstep = lockstep;
    this.events = events;
  }

  @Override
  public void start() {
    GroupConsumer member = lockstep.consumer().buildInGroup("shipping");
    member.subscribe(List.of(Shop.TOPIC));
    running = true;
    thread = new Thread(() -> run(member), "shipping");
    thread.start();
  }

  private void run(GroupConsumer member) {
    try (member) {
      while (running) {
        poll(member).forEach(Shipping::ship);
      }
      // Closing alone would leave the last poll's records for the next member.
      member.commit();
    } catch (RuntimeException e) {
      log.error("Shipping has stopped.", e);
      AvailabilityChangeEvent.publish(events, e, LivenessState.BROKEN);
    }
  }

  private static List<ConsumerRecord> poll(GroupConsumer member) {
    try {
      return member.poll(Duration.ofMillis(200));
    } catch (LockstepException e) {
      if (!e.isRetriable()) {
        throw e;
      }
      log.warn("Trying again: {}", e.getMessage());
      return List.of();
    }
  }

  private static void ship(ConsumerRecord purchase) {
    byte[] item = Objects.requireNonNullElse(purchase.value(), new byte[0]);
    log.info("Shipped {}", new String(item, UTF_8));
  }

  @Override
  public void stop() {
    running = false;
    try {
      thread.join(Duration.ofSeconds(20).toMillis());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  @Override
  public boolean isRunning() {
    return running;
  }
}

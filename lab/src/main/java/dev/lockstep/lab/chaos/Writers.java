package dev.lockstep.lab.chaos;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.producer.Acks;
import dev.lockstep.client.producer.Compression;
import dev.lockstep.client.producer.ProducerBuilder;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.Intent;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.host.Waiting;
import dev.lockstep.lab.load.Crew;
import dev.lockstep.lab.rig.LockstepPen;
import dev.lockstep.lab.rig.Pen;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/** The producers of a run: some patient and some not, so that retries and failures both occur. */
final class Writers implements AutoCloseable {
  private static final Duration PATIENT = Duration.ofSeconds(30);
  private static final Duration HASTY = Duration.ofSeconds(2);

  /** More load would only slow the nodes' starts, and leave time for fewer faults. */
  private static final Duration PAUSE = Duration.ofMillis(100);

  private static final int LARGE_EVERY = 25;

  /** A key is written for about five seconds, and then left with its last value or deleted. */
  private static final int LIVE_KEYS = 10;

  private static final int WRITES_PER_NEW_KEY = 5;

  private final Crew crew = new Crew(8);
  private final List<Pen> pens = new ArrayList<>();
  private final Recorder recorder;

  Writers(Supplier<Lockstep> clients, Recorder recorder, SplittableRandom random) {
    this.recorder = recorder;
    Lockstep one = clients.get();
    Lockstep other = clients.get();
    List<TopicPartition> logs = ImmutableList.copyOf(Iterables.concat(Topics.LOG, Topics.EXPIRING));
    append(pen("patient", one.producer().deliveryTimeout(PATIENT)), logs);
    append(
        pen("hasty", other.producer().deliveryTimeout(HASTY).compression(Compression.LZ4)), logs);
    append(
        pen("all", other.producer().deliveryTimeout(HASTY.multipliedBy(2)).acks(Acks.ALL)),
        Topics.LOG);
    update(pen("table", one.producer().deliveryTimeout(HASTY.multipliedBy(3))), random.split());
    for (Lockstep client : List.of(one, other)) {
      var racer = new Racer(client, recorder);
      SplittableRandom own = random.split();
      crew.repeat(PAUSE.multipliedBy(3), () -> racer.raceOnKey("k" + own.nextInt(2)));
      crew.repeat(PAUSE.multipliedBy(3), racer::raceOnEnd);
    }
  }

  private Pen pen(String name, ProducerBuilder builder) {
    Pen pen = new LockstepPen(name, builder.build(), recorder);
    pens.add(pen);
    return pen;
  }

  private void append(Pen pen, List<TopicPartition> partitions) {
    var steps = new AtomicLong();
    crew.repeat(
        PAUSE,
        () -> {
          String key = steps.incrementAndGet() % LARGE_EVERY == 0 ? Intent.LARGE_KEY : "small";
          partitions.forEach(partition -> pen.send(partition, key, /* tombstone= */ false));
        });
  }

  private void update(Pen pen, SplittableRandom random) {
    var writes = new AtomicLong();
    crew.repeat(
        PAUSE,
        () -> {
          long key = writes.incrementAndGet() / WRITES_PER_NEW_KEY + random.nextInt(LIVE_KEYS);
          Topics.TABLE.forEach(
              p -> pen.send(p, "k" + key, /* tombstone= */ random.nextInt(3) == 0));
        });
  }

  /** Returns when every record has its outcome. */
  void stop() {
    crew.stop(recorder);
    Waiting.until("the last writes' outcomes", () -> recorder.unsettled() == 0);
  }

  @Override
  public void close() {
    crew.close();
    pens.forEach(Pen::close);
  }
}

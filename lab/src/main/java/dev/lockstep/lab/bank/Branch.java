package dev.lockstep.lab.bank;

import static java.util.Objects.requireNonNull;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.consumer.Isolation;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.Books;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.host.Waiting;
import dev.lockstep.lab.load.Crew;
import dev.lockstep.lab.system.Cluster;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Everyone who works in the bank, and the closing of its books. */
public final class Branch implements AutoCloseable {
  private static final Duration PAUSE = Duration.ofMillis(200);
  private static final int TELLERS = 3;
  private static final int AUDITORS = 2;

  /** Waits for what a cluster without faults must do, and says whether it did. */
  public interface Patience {
    boolean await(String what, Callable<Boolean> condition);
  }

  private final Lockstep client;
  private final Recorder recorder;
  private final Crew customers = new Crew(1);
  private final Crew staff = new Crew(TELLERS + AUDITORS + 2);
  private final Producer orders;
  private final Statements follower;
  private final List<Runnable> dismissals = new ArrayList<>();
  private long lastTransfer;
  private volatile boolean calm;

  public Branch(Supplier<Lockstep> clients, Recorder recorder, SplittableRandom random) {
    this.recorder = recorder;
    client = clients.get();
    orders = client.producer().build();
    SplittableRandom amounts = random.split();
    customers.repeat(PAUSE.dividedBy(2), () -> order(amounts));
    for (int i = 0; i < TELLERS; i++) {
      var teller =
          new Teller("teller-" + i, i == 0 ? client : clients.get(), recorder, random.split());
      staff.repeat(PAUSE, () -> teller.step(calm));
      dismissals.add(teller::close);
    }
    for (int i = 0; i < AUDITORS; i++) {
      var seat = new Seat(client.consumer(), Bank.AUDITORS, "auditor-" + i, recorder);
      SplittableRandom lots = random.split();
      staff.repeat(PAUSE, () -> audit(seat, lots));
      dismissals.add(seat::close);
    }
    follower = new Statements("the reader of the leaders", client.consumer());
    staff.repeat(PAUSE, follower::poll);
    staff.repeat(
        PAUSE.multipliedBy(2),
        () -> List.of(Bank.TELLERS, Bank.AUDITORS).forEach(this::noteOffsets));
  }

  /** Has the coordinators created, so that the first fault finds every partition in place. */
  public static void prepare(Lockstep client) {
    client.producer().buildTransactional("founder").close();
  }

  /** What became of it is found by reading the input in the end. */
  private void order(SplittableRandom random) {
    var unused = orders.send(Bank.transfer(++lastTransfer, random));
  }

  private void audit(Seat seat, SplittableRandom random) {
    List<ConsumerRecord> transfers = seat.poll();
    int lot = calm ? -1 : random.nextInt(200);
    if (lot == 0) {
      seat.stall();
    } else if (lot > 0 && lot < 4) {
      // As if its handler had thrown: these must come again.
      seat.restart();
      return;
    }
    transfers.forEach(transfer -> recorder.books().audited(Bank.idOf(transfer)));
  }

  private void noteOffsets(String group) {
    long from = recorder.now();
    Map<TopicPartition, Long> offsets = client.admin().groups().offsets(group);
    for (TopicPartition partition : Bank.partitionsOf(Bank.TRANSFERS)) {
      recorder
          .books()
          .add(
              new Books.Mark(
                  group,
                  partition,
                  offsets.getOrDefault(partition, 0L),
                  /* read= */ true,
                  from,
                  recorder.now()));
    }
  }

  /** Lets both groups work off the input, and then reads what every replica has. */
  public void closeBooks(Patience patience) {
    calm = true;
    customers.stop(recorder);
    orders.close();
    var input = new HashMap<TopicPartition, Long>();
    boolean done =
        patience.await("both groups to work off the transfers", () -> isWorkedOff(input));
    staff.stop(recorder);
    dismissals.forEach(Runnable::run);
    if (done) {
      patience.await("the transfers to be read", () -> readInput(input));
    }
    var horizons = new ArrayList<Books.Horizon>();
    // Its own checker tells of this.
    Waiting.within(Waiting.PATIENCE, () -> isStable(horizons));
    horizons.forEach(recorder.books()::add);
    var ends = new HashMap<TopicPartition, Long>();
    horizons.forEach(horizon -> ends.put(horizon.partition(), horizon.endOffset()));
    read(follower, ends, patience);
    for (String node : Cluster.NODES) {
      patience.await(
          node + " to serve postings",
          () -> read(new Statements(node, client.consumer().replica(node)), ends, patience));
    }
  }

  private boolean isWorkedOff(Map<TopicPartition, Long> input) {
    try (Consumer consumer = client.consumer().build()) {
      input.putAll(consumer.endOffsets(Bank.partitionsOf(Bank.TRANSFERS)));
    }
    return Stream.of(Bank.TELLERS, Bank.AUDITORS)
        .allMatch(group -> client.admin().groups().offsets(group).equals(input));
  }

  private boolean readInput(Map<TopicPartition, Long> ends) {
    var ids = new HashSet<Long>();
    try (Consumer consumer = client.consumer().build()) {
      consumer.assign(ends.keySet());
      while (ends.entrySet().stream()
          .anyMatch(end -> consumer.position(end.getKey()) < end.getValue())) {
        consumer.poll(PAUSE).stream()
            .filter(record -> record.offset() < requireNonNull(ends.get(record.topicPartition())))
            .forEach(record -> ids.add(Bank.idOf(record)));
      }
    }
    recorder.books().foundInInput(ids);
    return true;
  }

  private boolean isStable(List<Books.Horizon> horizons) {
    List<TopicPartition> partitions = Bank.partitionsOf(Bank.POSTINGS, Bank.LATEST);
    try (Consumer committed = client.consumer().build();
        Consumer all = client.consumer().isolation(Isolation.UNCOMMITTED).build()) {
      Map<TopicPartition, Long> ends = all.endOffsets(partitions);
      Map<TopicPartition, Long> stable = committed.endOffsets(partitions);
      horizons.clear();
      ends.forEach(
          (partition, end) ->
              horizons.add(
                  new Books.Horizon(partition, requireNonNull(stable.get(partition)), end)));
      return stable.equals(ends);
    }
  }

  private boolean read(Statements reader, Map<TopicPartition, Long> ends, Patience patience) {
    try (reader) {
      recorder
          .books()
          .add(
              reader.statement(
                  patience.await("a reader to reach the last posting", () -> reader.readTo(ends))));
      return true;
    }
  }

  @Override
  public void close() {
    customers.close();
    staff.close();
  }
}

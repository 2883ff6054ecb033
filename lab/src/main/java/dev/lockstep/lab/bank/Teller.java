package dev.lockstep.lab.bank;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.consumer.GroupOffsets;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Outcome;
import dev.lockstep.client.errors.WriteException;
import dev.lockstep.client.producer.ProducerBuilder;
import dev.lockstep.client.producer.TransactionalProducer;
import dev.lockstep.lab.history.Books;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.history.Write;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/** Turns transfers into postings, in transactions that it sometimes aborts, abandons or delays. */
final class Teller implements AutoCloseable {
  private static final Duration TRANSACTION_TIMEOUT = Duration.ofSeconds(8);

  private enum Mishap {
    NONE,
    ABORT,
    /** A successor takes the id, and then the first tries to commit. */
    ZOMBIE,
    /** It loses its partitions, and then adds its offsets. */
    STALL_BEFORE_OFFSETS,
    /** It loses its partitions with its offsets pending, and then commits. */
    STALL_BEFORE_COMMIT,
    RESTART
  }

  private final String name;
  private final ProducerBuilder builder;
  private final Seat seat;
  private final Recorder recorder;
  private final SplittableRandom random;
  private @Nullable TransactionalProducer producer;

  /** A commit of unknown outcome, to try once more. */
  private Books.@Nullable Deal inDoubt;

  private boolean mustAbort;

  Teller(String name, Lockstep client, Recorder recorder, SplittableRandom random) {
    this.name = name;
    this.recorder = recorder;
    this.random = random;
    builder = client.producer().transactionTimeout(TRANSACTION_TIMEOUT);
    seat = new Seat(client.consumer().commitManually(), Bank.TELLERS, name, recorder);
  }

  void step(boolean calm) {
    TransactionalProducer ready = tidyUp();
    List<ConsumerRecord> transfers = seat.poll();
    if (transfers.isEmpty()) {
      return;
    }
    Books.Deal deal =
        recorder
            .books()
            .open(
                id ->
                    transfers.stream().flatMap(transfer -> Bank.postingsOf(transfer, id)).toList());
    Mishap mishap = calm ? Mishap.NONE : draw();
    attempt(deal, () -> transact(ready, deal, mishap));
    if (mishap == Mishap.RESTART) {
      seat.restart();
    }
  }

  private Mishap draw() {
    int lot = random.nextInt(200);
    return lot < 20
        ? Mishap.ABORT
        : lot < 24
            ? Mishap.ZOMBIE
            : lot < 28
                ? Mishap.RESTART
                : lot == 28
                    ? Mishap.STALL_BEFORE_OFFSETS
                    : lot == 29 ? Mishap.STALL_BEFORE_COMMIT : Mishap.NONE;
  }

  private TransactionalProducer tidyUp() {
    TransactionalProducer known = producer;
    Books.Deal deal = inDoubt;
    if (known != null && deal != null) {
      attempt(deal, () -> commit(known, deal));
    }
    if (known != null && inDoubt == null && mustAbort) {
      try {
        known.abort();
        mustAbort = false;
      } catch (LockstepException e) {
        passUnlessExpected(e);
      }
    }
    if (known != null && inDoubt == null && !mustAbort) {
      return known;
    }
    // Whatever is still unsettled, a new holder of the id settles it.
    inDoubt = null;
    mustAbort = false;
    producer = null;
    if (known != null) {
      known.close();
    }
    TransactionalProducer successor = builder.buildTransactional(name);
    producer = successor;
    return successor;
  }

  private void transact(TransactionalProducer with, Books.Deal deal, Mishap mishap) {
    with.begin();
    for (Books.Posting posting : deal.postings()) {
      with.send(Bank.recordOf(posting, Bank.POSTINGS));
      with.send(Bank.recordOf(posting, Bank.LATEST));
    }
    if (mishap == Mishap.STALL_BEFORE_OFFSETS) {
      seat.stall();
    }
    GroupOffsets offsets = seat.member().offsets();
    with.addOffsets(offsets);
    if (mishap == Mishap.STALL_BEFORE_COMMIT) {
      seat.stall();
    } else if (mishap == Mishap.ZOMBIE) {
      builder.buildTransactional(name).close();
    }
    if (mishap == Mishap.ABORT) {
      fail(deal, Write.Fate.NOT_WRITTEN);
      return;
    }
    long from = recorder.now();
    commit(with, deal);
    offsets
        .positions()
        .forEach(
            (partition, offset) ->
                recorder
                    .books()
                    .add(
                        new Books.Mark(
                            Bank.TELLERS,
                            partition,
                            offset,
                            /* read= */ false,
                            from,
                            recorder.now())));
  }

  private void commit(TransactionalProducer with, Books.Deal deal) {
    with.commit();
    recorder.books().settle(deal, Write.Fate.ACKNOWLEDGED);
    inDoubt = null;
    mustAbort = false;
  }

  private void attempt(Books.Deal deal, Runnable work) {
    try {
      work.run();
    } catch (LockstepException e) {
      boolean unknown = e instanceof WriteException write && write.outcome() == Outcome.UNKNOWN;
      inDoubt = unknown && e.isRetriable() ? deal : null;
      fail(deal, unknown ? Write.Fate.UNKNOWN : Write.Fate.NOT_WRITTEN);
      passUnlessExpected(e);
    }
  }

  private void fail(Books.Deal deal, Write.Fate fate) {
    recorder.books().settle(deal, fate);
    mustAbort = true;
    seat.member().rewind();
  }

  private static void passUnlessExpected(LockstepException failure) {
    boolean expected =
        switch (failure.reason()) {
          case PRODUCER_FENCED, NOT_OWNER, TRANSACTION_EXPIRED, DISK_FULL, DAMAGED_DATA -> true;
          default -> failure.isRetriable();
        };
    if (!expected) {
      throw failure;
    }
  }

  @Override
  public void close() {
    if (producer != null) {
      producer.close();
    }
    seat.close();
  }
}

package dev.lockstep.lab.workload;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.consumer.GroupOffsets;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Outcome;
import dev.lockstep.client.errors.WriteException;
import dev.lockstep.client.producer.ProducerBuilder;
import dev.lockstep.client.producer.TransactionalProducer;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.lab.history.BankEvent.GroupOffset;
import dev.lockstep.lab.history.BankEvent.Posting;
import dev.lockstep.lab.history.BankEvent.Transaction;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.history.Write;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/** Turns transfers into postings, in transactions that it sometimes aborts, abandons or delays. */
final class TransferProcessor implements AutoCloseable {
  private static final Duration TRANSACTION_TIMEOUT = Duration.ofSeconds(8);

  private enum ClientFault {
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
  private final GroupMember member;
  private final Recorder recorder;
  private final SplittableRandom random;
  private @Nullable TransactionalProducer producer;

  /** A commit of unknown outcome, to try once more. */
  private @Nullable Transaction inDoubt;

  private boolean mustAbort;

  TransferProcessor(String name, Lockstep client, Recorder recorder, SplittableRandom random) {
    this.name = name;
    this.recorder = recorder;
    this.random = random;
    builder = client.producer().transactionTimeout(TRANSACTION_TIMEOUT);
    member =
        new GroupMember(client.consumer().commitManually(), BankTopics.PROCESSORS, name, recorder);
  }

  void step(boolean faultsOff) {
    TransactionalProducer ready = recoverProducer();
    List<ConsumerRecord> transfers = member.poll();
    if (transfers.isEmpty()) {
      return;
    }
    Transaction transaction =
        recorder.beginTransaction(
            id ->
                transfers.stream()
                    .flatMap(transfer -> BankTopics.postingsOf(transfer, id))
                    .toList());
    ClientFault fault = faultsOff ? ClientFault.NONE : draw();
    attempt(transaction, () -> transact(ready, transaction, fault));
    if (fault == ClientFault.RESTART) {
      member.restart();
    }
  }

  private ClientFault draw() {
    int draw = random.nextInt(200);
    return switch (draw) {
      case 20, 21, 22, 23 -> ClientFault.ZOMBIE;
      case 24, 25, 26, 27 -> ClientFault.RESTART;
      case 28 -> ClientFault.STALL_BEFORE_OFFSETS;
      case 29 -> ClientFault.STALL_BEFORE_COMMIT;
      default -> draw < 20 ? ClientFault.ABORT : ClientFault.NONE;
    };
  }

  private TransactionalProducer recoverProducer() {
    TransactionalProducer known = producer;
    Transaction transaction = inDoubt;
    if (known != null && transaction != null) {
      attempt(transaction, () -> commit(known, transaction));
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
    // A new producer with the same id ends whatever is still open.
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

  private void transact(TransactionalProducer with, Transaction transaction, ClientFault fault) {
    with.begin();
    for (Posting posting : transaction.postings()) {
      with.send(BankTopics.recordOf(posting, BankTopics.POSTINGS));
      with.send(BankTopics.recordOf(posting, BankTopics.LATEST));
    }
    if (fault == ClientFault.STALL_BEFORE_OFFSETS) {
      member.stall();
    }
    GroupOffsets offsets = member.consumer().offsets();
    with.addOffsets(offsets);
    if (fault == ClientFault.STALL_BEFORE_COMMIT) {
      member.stall();
    } else if (fault == ClientFault.ZOMBIE) {
      builder.buildTransactional(name).close();
    }
    if (fault == ClientFault.ABORT) {
      fail(transaction, Write.Outcome.NOT_WRITTEN);
      return;
    }
    long from = recorder.now();
    commit(with, transaction);
    long to = recorder.now();
    Map<TopicPartition, Long> committed = offsets.positions();
    committed.forEach(
        (p, at) ->
            recorder.add(
                new GroupOffset(BankTopics.PROCESSORS, p, at, /* fetched= */ false, from, to)));
  }

  private void commit(TransactionalProducer with, Transaction transaction) {
    with.commit();
    recorder.complete(transaction, Write.Outcome.ACKNOWLEDGED);
    inDoubt = null;
    mustAbort = false;
  }

  private void attempt(Transaction transaction, Runnable work) {
    try {
      work.run();
    } catch (LockstepException e) {
      boolean unknown = e instanceof WriteException write && write.outcome() == Outcome.UNKNOWN;
      inDoubt = unknown && e.isRetriable() ? transaction : null;
      fail(transaction, unknown ? Write.Outcome.UNKNOWN : Write.Outcome.NOT_WRITTEN);
      passUnlessExpected(e);
    }
  }

  private void fail(Transaction transaction, Write.Outcome outcome) {
    recorder.complete(transaction, outcome);
    mustAbort = true;
    member.consumer().rewind();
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
    member.close();
  }
}

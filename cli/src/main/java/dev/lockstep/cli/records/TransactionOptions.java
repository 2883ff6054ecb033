package dev.lockstep.cli.records;

import dev.lockstep.cli.options.UsageException;
import dev.lockstep.cli.records.ProduceSummary.TransactionOutcome;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Outcome;
import dev.lockstep.client.errors.WriteException;
import dev.lockstep.client.producer.ProducerBuilder;
import dev.lockstep.client.producer.TransactionalProducer;
import dev.lockstep.wire.Coordination;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of {@code produce} that make its whole input one transaction. */
final class TransactionOptions {
  @Option(
      names = "--transactional-id",
      paramLabel = "ID",
      description =
          "Write the whole input or none of it, within 15 minutes. This fences any other producer with the id.")
  private @Nullable String id;

  @Option(names = "--abort", description = "Abort the transaction in the end.")
  private boolean abort;

  void check(boolean conditional) {
    UsageException.check(id != null || !abort, "--abort needs --transactional-id.");
    UsageException.check(id == null || !conditional, "A transaction can have no condition.");
  }

  boolean isSet() {
    return id != null;
  }

  TransactionalProducer claim(ProducerBuilder builder) {
    builder.transactionTimeout(Coordination.MAX_TRANSACTION_TIMEOUT);
    return UsageException.unlessRefused(
        () -> builder.buildTransactional(Objects.requireNonNull(id)));
  }

  /** Commits only an input that was acknowledged to its end. */
  void end(TransactionalProducer producer, ProduceSummary summary) {
    boolean commit = !abort && summary.problem() == null;
    try {
      if (commit) {
        producer.commit();
      } else {
        producer.abort();
      }
      summary.transactionEnded(commit ? TransactionOutcome.COMMITTED : TransactionOutcome.ABORTED);
    } catch (LockstepException e) {
      summary.problem(e.getMessage());
      boolean unknown = e instanceof WriteException write && write.outcome() == Outcome.UNKNOWN;
      summary.transactionEnded(unknown ? TransactionOutcome.UNKNOWN : TransactionOutcome.ABORTED);
    }
  }
}

package dev.lockstep.lab.explore.operation;

import com.google.common.collect.Maps;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.backup.BackupProgress;
import dev.lockstep.client.backup.RestoreOptions;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.lab.check.Checker;
import dev.lockstep.lab.driver.lockstep.Endpoint;
import dev.lockstep.lab.explore.workload.RunContext;
import dev.lockstep.lab.history.BankEvent.Posting;
import dev.lockstep.lab.support.Background;
import dev.lockstep.lab.support.LabException;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * A backup is taken, again if it fails, while transactions commit. It is restored after healing.
 */
final class Backup implements Procedure {
  private static final String COPY = "copy";
  private static final Duration CLIENT_TIMEOUT = Duration.ofSeconds(5);

  private final TransferClient transfers = new TransferClient();
  private List<Posting> earlier = List.of();

  @Override
  public void prepare(RunContext context) {
    transfers.open(context);
    earlier = transfers.transfer(context, /* commit= */ true);
  }

  @Override
  public void perform(RunContext context) {
    var taken = new AtomicBoolean();
    // Each transaction begins as the last ends, so that one is under way at the cut.
    Runnable transact =
        () -> {
          while (!taken.get()) {
            transfers.transfer(context, /* commit= */ true);
          }
        };
    CompletableFuture<Void> transactions = Background.run("explore-operation", transact);
    withClient(
        context,
        "a backup",
        (client, file) ->
            client.backups().write(file, Set.of(TransferClient.TOPIC), BackupProgress.IGNORED));
    taken.set(true);
    transactions.join();
  }

  @Override
  public void audit(RunContext context) {
    TransferClient.audit(context);
    context.model().names().expect(COPY);
    RestoreOptions renamed =
        RestoreOptions.everything().withNewNames(Map.of(TransferClient.TOPIC, COPY));
    withClient(
        context,
        "the restore",
        (client, file) -> client.backups().restore(file, renamed, BackupProgress.IGNORED));
    List<Posting> restored =
        context.call("the copy to be read", node -> TransferClient.read(node, COPY));
    if (!restored.containsAll(earlier)) {
      context.report(
          Checker.LOST_WRITE, "The backup lacks a transaction that had committed before it.");
    }
    var sums = new HashMap<Long, Long>();
    restored.forEach(posting -> sums.merge(posting.transaction(), posting.amount(), Long::sum));
    for (long torn : Maps.filterValues(sums, sum -> sum != 0).keySet()) {
      context.report(
          Checker.TORN_TRANSACTION, "The backup has a part of transaction " + torn + ".");
    }
  }

  private static void withClient(RunContext context, String what, Job job) {
    Path file = context.cluster().directory().resolve("backup");
    context.until(
        what,
        node -> {
          try (Lockstep client =
              Lockstep.builder()
                  .servers(node.channel().authority())
                  .timeout(CLIENT_TIMEOUT)
                  .build()) {
            job.run(client, file);
            return true;
          } catch (LockstepException e) {
            throw Endpoint.unavailable(e.getMessage());
          } catch (IOException e) {
            throw new LabException("Cannot use " + file, e);
          }
        });
  }

  private interface Job {
    void run(Lockstep client, Path file) throws IOException;
  }
}

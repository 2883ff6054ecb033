package dev.lockstep.lab.explore.operation;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.backup.BackupProgress;
import dev.lockstep.client.backup.RestoreOptions;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.lab.check.Checker;
import dev.lockstep.lab.explore.workload.Scene;
import dev.lockstep.lab.history.Books;
import dev.lockstep.lab.host.LabException;
import dev.lockstep.server.runtime.concurrent.Threads;
import io.grpc.Status;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;

/**
 * A backup is taken, again if it fails, while transactions commit. It is restored after healing.
 */
final class Backup implements Procedure {
  private static final String COPY = "copy";

  private final Ledger ledger = new Ledger();
  private List<Books.Posting> earlier = List.of();

  @Override
  public void prepare(Scene scene) {
    ledger.open(scene);
    earlier = ledger.transfer(scene, /* commit= */ true);
  }

  @Override
  public void perform(Scene scene) {
    var taken = new AtomicBoolean();
    // Each transaction begins as the last ends, so that one is under way at the cut.
    Runnable transact =
        () -> {
          while (!taken.get()) {
            ledger.transfer(scene, /* commit= */ true);
          }
        };
    CompletableFuture<Void> transactions =
        CompletableFuture.runAsync(transact, task -> Threads.start("explore-operation", task));
    withClient(
        scene,
        "a backup",
        (client, file) ->
            client.backups().write(file, Set.of(Ledger.TOPIC), BackupProgress.IGNORED));
    taken.set(true);
    transactions.join();
  }

  @Override
  public void audit(Scene scene) {
    Ledger.audit(scene);
    scene.observations().names().expect(COPY);
    RestoreOptions renamed = RestoreOptions.everything().withNewNames(Map.of(Ledger.TOPIC, COPY));
    withClient(
        scene,
        "the restore",
        (client, file) -> client.backups().restore(file, renamed, BackupProgress.IGNORED));
    List<Books.Posting> restored =
        scene.call("the copy to be read", node -> Ledger.read(node, COPY));
    if (!restored.containsAll(earlier)) {
      scene.report(
          Checker.LOST_WRITE, "The backup lacks a transaction that had committed before it.");
    }
    restored.stream()
        .collect(
            Collectors.groupingBy(
                Books.Posting::deal, Collectors.summingLong(Books.Posting::amount)))
        .forEach(
            (deal, sum) -> {
              if (sum != 0) {
                scene.report(
                    Checker.TORN_TRANSACTION, "The backup has a part of transaction " + deal + ".");
              }
            });
  }

  private static void withClient(Scene scene, String what, Job job) {
    Path file = scene.cluster().directory().resolve("backup");
    scene.until(
        what,
        node -> {
          try (Lockstep client =
              Lockstep.builder()
                  .servers(node.channel().authority())
                  .timeout(Duration.ofSeconds(5))
                  .build()) {
            job.run(client, file);
            return true;
          } catch (LockstepException e) {
            throw Status.UNAVAILABLE.withDescription(e.getMessage()).asRuntimeException();
          } catch (IOException e) {
            throw new LabException("Cannot use " + file, e);
          }
        });
  }

  private interface Job {
    void run(Lockstep client, Path file) throws IOException;
  }
}

package dev.lockstep.server.replica.repair;

import com.google.common.base.Ascii;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.server.runtime.concurrent.Threads;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.function.LongFunction;

/** Runs each kind of transfer on threads of its own, so that none waits behind another kind. */
final class TransferQueues implements AutoCloseable {
  private record Waiting(TransferKind kind, Runnable transfer) {}

  private final Map<TransferKind, ExecutorService> pools = new EnumMap<>(TransferKind.class);

  /** By group. */
  private final Map<Long, Waiting> waiting = new ConcurrentHashMap<>();

  TransferQueues(int threadsPerKind) {
    for (TransferKind kind : TransferKind.values()) {
      String name = Ascii.toLowerCase(kind.name()).replace('_', '-');
      pools.put(kind, Threads.pool(name, threadsPerKind));
    }
  }

  /** The group must have no other transfer that is waiting. */
  void add(long group, TransferKind kind, Runnable transfer) {
    var entry = new Waiting(kind, transfer);
    waiting.put(group, entry);
    Objects.requireNonNull(pools.get(kind))
        .execute(
            () -> {
              if (waiting.remove(group, entry)) {
                transfer.run();
              }
            });
  }

  /** Requeues those whose kind has changed while they waited, as when a node is lost. */
  void reclassify(LongFunction<TransferKind> kindOfGroup) {
    waiting.forEach(
        (group, entry) -> {
          TransferKind kind = kindOfGroup.apply(group);
          if (kind != entry.kind() && waiting.remove(group, entry)) {
            add(group, kind, entry.transfer());
          }
        });
  }

  /** Waits for all transfers, also those that have not begun. */
  @Override
  public void close() {
    pools.values().forEach(ExecutorService::shutdown);
    pools.values().forEach(Uninterruptibles::awaitTerminationUninterruptibly);
  }
}

package dev.lockstep.server.replica.repair;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Comparators;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.TransferCall;
import dev.lockstep.internal.peer.TransferChunk;
import dev.lockstep.internal.state.Row;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import dev.lockstep.server.runtime.concurrent.Throttle;
import dev.lockstep.server.transport.Connection;
import dev.lockstep.statemachine.transfer.SnapshotSource;
import java.time.Duration;
import java.util.List;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Another node's snapshot, which stays the same for as long as its own connection is open. */
final class RemoteSnapshotSource implements SnapshotSource, AutoCloseable {
  private static final Duration CHUNK_TIMEOUT = Duration.ofMinutes(1);

  /** Each pass lists and compares all ranges anew, which must stay a small part of it. */
  private static final int LIFETIME_PER_PREPARATION = 5;

  private final Connection connection;
  private final long group;
  private final long leastIndex;
  private final Duration minLifetime;
  private final Throttle throttle;
  private final Runnable checkWanted;
  private final LongConsumer progress;
  private final Runnable checkRoom;
  private final Stopwatch age = Stopwatch.createStarted();
  private volatile @Nullable Duration lifetime;

  RemoteSnapshotSource(
      Connection connection,
      long group,
      long leastIndex,
      Duration minLifetime,
      Throttle throttle,
      Runnable checkWanted,
      LongConsumer progress,
      Runnable checkRoom) {
    this.connection = connection;
    this.group = group;
    this.leastIndex = leastIndex;
    this.minLifetime = minLifetime;
    this.throttle = throttle;
    this.checkWanted = checkWanted;
    this.progress = progress;
    this.checkRoom = checkRoom;
  }

  @Override
  public List<Row> nextRows() {
    TransferChunk chunk = ask(TransferCall.newBuilder());
    throttle.admit(chunk.getSerializedSize(), checkWanted);
    return chunk.getRowsList();
  }

  @Override
  public List<Row> batches(long firstOffset, long lastOffset) {
    endPreparation();
    throttle.checkOpen();
    checkWanted.run();
    checkRoom.run();
    return ask(TransferCall.newBuilder().setFirstOffset(firstOffset).setLastOffset(lastOffset))
        .getRowsList();
  }

  @Override
  public void throttle(long bytes) {
    endPreparation();
    throttle.admit(bytes, checkWanted);
  }

  private void endPreparation() {
    if (lifetime == null) {
      lifetime = Comparators.max(minLifetime, age.elapsed().multipliedBy(LIFETIME_PER_PREPARATION));
    }
  }

  @Override
  public boolean hasExpired() {
    Duration limit = lifetime;
    return limit != null && age.elapsed().compareTo(limit) > 0;
  }

  private TransferChunk ask(TransferCall.Builder call) {
    var frame = Frame.newBuilder().setTransfer(call.setGroup(group).setLeastIndex(leastIndex));
    TransferChunk chunk =
        Scheduler.orTimeout(connection.call(frame), CHUNK_TIMEOUT).join().getTransferChunk();
    progress.accept(chunk.getSerializedSize());
    return chunk;
  }

  @Override
  public void close() {
    connection.close();
  }
}

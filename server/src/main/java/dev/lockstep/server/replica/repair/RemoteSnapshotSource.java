package dev.lockstep.server.replica.repair;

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

/** Another node's snapshot, which stays the same for as long as its own connection is open. */
record RemoteSnapshotSource(
    Connection connection,
    long group,
    long leastIndex,
    Throttle throttle,
    LongConsumer progress,
    Runnable checkRoom)
    implements SnapshotSource, AutoCloseable {
  private static final Duration CHUNK_TIMEOUT = Duration.ofMinutes(1);

  @Override
  public List<Row> nextRows() {
    return ask(TransferCall.newBuilder());
  }

  @Override
  public List<Row> batches(long firstOffset, long lastOffset) {
    checkRoom.run();
    return ask(TransferCall.newBuilder().setFirstOffset(firstOffset).setLastOffset(lastOffset));
  }

  @Override
  public void throttle(long bytes) {
    throttle.admit(bytes);
  }

  private List<Row> ask(TransferCall.Builder call) {
    var frame = Frame.newBuilder().setTransfer(call.setGroup(group).setLeastIndex(leastIndex));
    TransferChunk chunk =
        Scheduler.orTimeout(connection.call(frame), CHUNK_TIMEOUT).join().getTransferChunk();
    throttle.admit(chunk.getSerializedSize());
    progress.accept(chunk.getSerializedSize());
    return chunk.getRowsList();
  }

  @Override
  public void close() {
    connection.close();
  }
}

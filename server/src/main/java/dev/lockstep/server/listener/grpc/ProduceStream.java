package dev.lockstep.server.listener.grpc;

import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;

import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.ProduceResponse;
import dev.lockstep.api.v1.ProduceStreamRequest;
import dev.lockstep.api.v1.ProduceStreamRequest.Item;
import dev.lockstep.api.v1.ProduceStreamResponse;
import dev.lockstep.api.v1.ProduceStreamResponse.Result;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.cluster.Partition;
import dev.lockstep.server.listener.grpc.admission.Quota;
import dev.lockstep.server.runtime.concurrent.ByteBudget;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.security.Caller;
import dev.lockstep.server.security.Needs;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Limits;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * One pipelined produce call. The next message is asked for only when the last has been proposed,
 * the node has memory to spare and the caller is reading its results; until then HTTP/2 holds it
 * back.
 */
final class ProduceStream implements StreamObserver<ProduceStreamRequest> {
  /**
   * What a batch costs on the heap beside its bytes, so that a flood of tiny ones is bounded too.
   */
  static final int BATCH_OVERHEAD_BYTES = 1024;

  /** The same for a record or a header that did not come encoded. */
  private static final int PART_OVERHEAD_BYTES = 128;

  private final ServerCallStreamObserver<ProduceStreamResponse> caller;
  private final MetadataCache metadataCache;
  private final Appends appends;
  private final ByteBudget memory;
  private final Executor pool;
  private final Caller writer = Caller.current();

  private final Runnable onRoom = this::requestNext;
  private int unanswered;
  private boolean waitingForCaller;
  private boolean callerDone;
  private boolean ended;

  ProduceStream(
      ServerCallStreamObserver<ProduceStreamResponse> caller,
      MetadataCache metadataCache,
      Appends appends) {
    this.caller = caller;
    this.metadataCache = metadataCache;
    this.appends = appends;
    memory = Quota.current().memory().produced();
    pool = Quota.current().threads();
    caller.disableAutoRequest();
    caller.setOnReadyHandler(this::callerIsReading);
    caller.setOnCancelHandler(this::end);
  }

  void start() {
    memory.whenRoom(onRoom);
  }

  @Override
  public void onNext(ProduceStreamRequest message) {
    if (message.getItemsCount() > Limits.MAX_ITEMS_PER_STREAM_MESSAGE) {
      fail(
          Errors.tooLarge(
              "The number of items", message.getItemsCount(), Limits.MAX_ITEMS_PER_STREAM_MESSAGE));
      return;
    }
    // Each idle stream has asked for a message, and they may all be sent at once.
    if (memory.isOverdrawn()) {
      fail(new ApiException(REASON_OVERLOADED, "The node has too many writes in hand. Retry."));
      return;
    }
    synchronized (this) {
      unanswered += message.getItemsCount();
    }
    message.getItemsList().forEach(item -> memory.charge(cost(item.getRequest())));
    if (message.getItemsList().stream().allMatch(this::isKnown)) {
      proposeAll(message, null);
    } else {
      // The whole message waits, so that no later batch overtakes one for a topic just created.
      Futures.onDone(
          metadataCache.catchUp(),
          (caughtUp, failure) -> pool.execute(() -> proposeAll(message, failure)));
    }
  }

  static long cost(ProduceRequest request) {
    long parts =
        request.getRecordsList().stream().mapToLong(record -> 1L + record.getHeadersCount()).sum();
    return request.getSerializedSize() + BATCH_OVERHEAD_BYTES + parts * PART_OVERHEAD_BYTES;
  }

  private boolean isKnown(Item item) {
    return isPlaced(item) && Appends.isProducerKnown(item.getRequest(), metadataCache);
  }

  private boolean isPlaced(Item item) {
    try {
      Appends.partitionOf(item.getRequest(), metadataCache.current());
      return true;
    } catch (ApiException e) {
      return false;
    }
  }

  private void proposeAll(ProduceStreamRequest message, @Nullable Throwable staleBecause) {
    for (Item item : message.getItemsList()) {
      long id = item.getId();
      long cost = cost(item.getRequest());
      Futures.onDone(
          Futures.attempt(() -> propose(item, staleBecause)),
          (response, failure) -> {
            Result.Builder result = Result.newBuilder().setId(id);
            answer(
                failure == null
                    ? result.setResponse(response)
                    : result.setError(Errors.ofWrite(failure).detail()));
            memory.release(cost);
          });
    }
    memory.whenRoom(onRoom);
  }

  private CompletableFuture<ProduceResponse> propose(Item item, @Nullable Throwable staleBecause) {
    Needs.ofBatch(writer, item.getRequest());
    Appends.checkShape(item.getRequest());
    if (staleBecause == null) {
      Appends.checkProducerIssued(item.getRequest(), metadataCache);
    } else if (!isPlaced(item)) {
      return CompletableFuture.failedFuture(staleBecause);
    }
    Partition partition = Appends.partitionOf(item.getRequest(), metadataCache.current());
    return appends.append(partition, item.getRequest());
  }

  private synchronized void answer(Result.Builder result) {
    unanswered--;
    if (!ended) {
      caller.onNext(ProduceStreamResponse.newBuilder().addResults(result).build());
      endIfAnswered();
    }
  }

  private synchronized void requestNext() {
    waitingForCaller = !caller.isReady();
    if (!waitingForCaller && !ended) {
      caller.request(1);
    }
  }

  private synchronized void callerIsReading() {
    if (waitingForCaller) {
      requestNext();
    }
  }

  @Override
  public synchronized void onCompleted() {
    callerDone = true;
    endIfAnswered();
  }

  private void endIfAnswered() {
    if (callerDone && unanswered == 0 && !ended) {
      ended = true;
      caller.onCompleted();
    }
  }

  private synchronized void fail(ApiException error) {
    if (!ended) {
      ended = true;
      caller.onError(error.toGrpc());
    }
  }

  @Override
  public void onError(Throwable cancelled) {
    end();
  }

  private synchronized void end() {
    ended = true;
    memory.forget(onRoom);
  }
}

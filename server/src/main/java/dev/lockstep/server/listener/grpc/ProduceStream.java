package dev.lockstep.server.listener.grpc;

import dev.lockstep.api.v1.ProduceStreamRequest;
import dev.lockstep.api.v1.ProduceStreamResponse;
import dev.lockstep.api.v1.ProduceStreamResponse.Result;
import dev.lockstep.server.broker.ApiErrors;
import dev.lockstep.server.broker.ProduceApi;
import dev.lockstep.server.broker.Write;
import dev.lockstep.server.broker.WriteResult;
import dev.lockstep.server.listener.grpc.admission.CallContext;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.WakeUps;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.GrpcErrors;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * One pipelined produce call. The next message is asked for only when the broker has room and the
 * caller is reading its results; until then HTTP/2 applies backpressure.
 */
final class ProduceStream implements StreamObserver<ProduceStreamRequest> {
  private final ServerCallStreamObserver<ProduceStreamResponse> caller;
  private final ProduceApi.Pipeline pipeline;
  private final Runnable onRoom = this::requestNext;
  private final Runnable onWithinQuota = this::awaitRoom;
  private final Runnable onAnswered = this::sendAnswers;
  private List<Result> unsent = new ArrayList<>();
  private int unanswered;
  private boolean waitingForCaller;
  private boolean callerDone;
  private boolean ended;

  private ProduceStream(
      ProduceApi produce, ServerCallStreamObserver<ProduceStreamResponse> caller) {
    this.caller = caller;
    CallContext call = CallContext.current();
    pipeline = produce.openPipeline(call.session(), call.abort());
  }

  static ProduceStream open(ProduceApi produce, StreamObserver<ProduceStreamResponse> observer) {
    var caller = (ServerCallStreamObserver<ProduceStreamResponse>) observer;
    var stream = new ProduceStream(produce, caller);
    caller.disableAutoRequest();
    caller.setOnReadyHandler(stream::callerIsReading);
    caller.setOnCancelHandler(stream::end);
    caller.setOnCloseHandler(stream::end);
    stream.awaitTurn();
    return stream;
  }

  @Override
  public void onNext(ProduceStreamRequest message) {
    List<Write> writes =
        message.getItemsList().stream().map(item -> LogCodec.decode(item.getRequest())).toList();
    List<CompletableFuture<WriteResult>> results;
    try {
      results = pipeline.write(writes);
    } catch (ApiException refusal) {
      fail(refusal);
      return;
    }
    synchronized (this) {
      unanswered += results.size();
    }
    for (int index = 0; index < results.size(); index++) {
      Result.Builder result = Result.newBuilder().setId(message.getItems(index).getId());
      Futures.onDone(
          results.get(index),
          (written, failure) ->
              answer(
                  failure == null
                      ? result.setResponse(LogCodec.encode(written))
                      : result.setError(ApiErrors.of(failure).detail())));
    }
    awaitTurn();
  }

  private void awaitTurn() {
    Duration throttle = pipeline.whenWithinQuota(onWithinQuota);
    if (!throttle.isZero()) {
      announce(throttle);
    }
  }

  private void awaitRoom() {
    pipeline.whenRoom(onRoom);
  }

  /** So that the caller does not take the pause for a fault. */
  private synchronized void announce(Duration throttle) {
    if (!ended) {
      caller.onNext(ProduceStreamResponse.newBuilder().setThrottleMs(throttle.toMillis()).build());
    }
  }

  /** The results of one burst of commits share a message. */
  private void answer(Result.Builder result) {
    synchronized (this) {
      unsent.add(result.build());
    }
    WakeUps.request(onAnswered);
  }

  private synchronized void sendAnswers() {
    List<Result> results = unsent;
    unsent = new ArrayList<>();
    unanswered -= results.size();
    if (!ended && !results.isEmpty()) {
      caller.onNext(ProduceStreamResponse.newBuilder().addAllResults(results).build());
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
    sendAnswers();
    if (!ended) {
      ended = true;
      caller.onError(GrpcErrors.toGrpc(error));
    }
  }

  @Override
  public void onError(Throwable cancelled) {
    end();
  }

  private synchronized void end() {
    ended = true;
    pipeline.close();
  }
}

package dev.lockstep.client;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Outcome.OUTCOME_UNKNOWN;
import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;
import static dev.lockstep.api.v1.Reason.REASON_NOT_ENOUGH_REPLICAS;
import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;

import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.ProduceResponse;
import dev.lockstep.api.v1.ProduceStreamRequest;
import dev.lockstep.api.v1.ProduceStreamRequest.Item;
import dev.lockstep.api.v1.ProduceStreamResponse;
import dev.lockstep.api.v1.ProduceStreamResponse.Result;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.GrpcErrors;
import io.grpc.Status;
import io.grpc.stub.StreamObserver;

/** The server's end of one produce stream. */
final class ScriptedWriter implements StreamObserver<ProduceStreamRequest> {
  private static final Result UNKNOWN_OUTCOME =
      Result.newBuilder()
          .setError(
              ApiException.describe(REASON_NOT_ENOUGH_REPLICAS, "Too few replicas answered.")
                  .setOutcome(OUTCOME_UNKNOWN))
          .build();

  private final ScriptedNode node;
  private final ScriptedCluster cluster;
  private final StreamObserver<ProduceStreamResponse> caller;
  private boolean hungUp;

  ScriptedWriter(ScriptedNode node, StreamObserver<ProduceStreamResponse> caller) {
    this.node = node;
    this.cluster = node.cluster;
    this.caller = caller;
  }

  /** Takes a unary write as a stream of one, so that it meets the same faults. */
  static void takeOne(
      ScriptedNode node, ProduceRequest request, StreamObserver<ProduceResponse> caller) {
    var adapter =
        new StreamObserver<ProduceStreamResponse>() {
          @Override
          public void onNext(ProduceStreamResponse message) {
            Result result = message.getResults(0);
            if (result.hasError()) {
              caller.onError(GrpcErrors.toGrpc(new ApiException(result.getError())));
            } else {
              caller.onNext(result.getResponse());
              caller.onCompleted();
            }
          }

          @Override
          public void onError(Throwable hangUp) {
            caller.onError(hangUp);
          }

          @Override
          public void onCompleted() {}
        };
    new ScriptedWriter(node, adapter)
        .onNext(
            ProduceStreamRequest.newBuilder()
                .addItems(Item.newBuilder().setRequest(request))
                .build());
  }

  @Override
  public void onNext(ProduceStreamRequest message) {
    synchronized (cluster) {
      if (node.throttleMs > 0) {
        caller.onNext(ProduceStreamResponse.newBuilder().setThrottleMs(node.throttleMs).build());
      }
      for (Item item : message.getItemsList()) {
        if (node.isFrozen()) {
          cluster.lateWrites.add(() -> store(item.getRequest()));
          continue;
        }
        try {
          node.checkLeads(partitionOf(item.getRequest()));
          take(item);
        } catch (ApiException e) {
          answer(item, refusal(e));
        }
      }
    }
  }

  private void take(Item item) {
    ProduceRequest request = item.getRequest();
    switch (cluster.faultFor(request)) {
      case NONE -> answer(item, store(request));
      case OVERLOAD -> throw new ApiException(REASON_OVERLOADED, "Too busy.");
      case REJECT -> throw new ApiException(REASON_INVALID_REQUEST, "Not this one.");
      case STORE_AND_REPORT_UNKNOWN -> {
        store(request);
        answer(item, UNKNOWN_OUTCOME);
      }
      case DROP_AND_REPORT_UNKNOWN -> answer(item, UNKNOWN_OUTCOME);
      case LAND_LATE -> {
        cluster.lateWrites.add(() -> store(request));
        answer(item, UNKNOWN_OUTCOME);
      }
      case STORE_AND_HANG_UP -> {
        store(request);
        if (!hungUp) {
          hungUp = true;
          caller.onError(Status.UNAVAILABLE.asException());
        }
      }
      case HOLD -> cluster.lateWrites.add(() -> answer(item, store(request)));
    }
  }

  private ModelPartition partitionOf(ProduceRequest request) {
    return cluster
        .topic(request.getTopic(), request.getTopicId())
        .partitions
        .get(request.getPartition());
  }

  private Result store(ProduceRequest request) {
    try {
      long offset = partitionOf(request).append(request);
      return Result.newBuilder()
          .setResponse(ProduceResponse.newBuilder().setBaseOffset(offset))
          .build();
    } catch (ApiException e) {
      return refusal(e);
    }
  }

  private static Result refusal(ApiException e) {
    return Result.newBuilder().setError(e.withOutcome(OUTCOME_NOT_WRITTEN).detail()).build();
  }

  private void answer(Item item, Result result) {
    if (!hungUp) {
      caller.onNext(
          ProduceStreamResponse.newBuilder()
              .addResults(result.toBuilder().setId(item.getId()))
              .build());
    }
  }

  @Override
  public void onError(Throwable cancelled) {}

  @Override
  public void onCompleted() {}
}

package dev.lockstep.server.node.metrics;

import com.google.common.collect.LinkedListMultimap;
import com.google.common.collect.ListMultimap;
import dev.lockstep.api.v1.ConsumeResponse;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.ProduceResponse;
import dev.lockstep.api.v1.ProduceStreamRequest;
import dev.lockstep.api.v1.ProduceStreamResponse;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.server.node.metrics.TrafficMetrics.Arrival;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Limits;
import io.grpc.ForwardingServerCall.SimpleForwardingServerCall;
import io.grpc.ForwardingServerCallListener.SimpleForwardingServerCallListener;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.Status;
import java.util.List;
import java.util.Optional;

/** Finds the batches in gRPC's messages, and pairs each that is produced with its answer. */
record CallMeter(TrafficMetrics traffic) implements ServerInterceptor {
  /** Stands for the id that the one batch of a unary call lacks. */
  private static final long UNARY = 0;

  @Override
  public <Q, A> ServerCall.Listener<Q> interceptCall(
      ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
    var metered = new MeteredCall<>(call, traffic);
    return new SimpleForwardingServerCallListener<>(next.startCall(metered, headers)) {
      @Override
      public void onMessage(Q message) {
        metered.received(message);
        super.onMessage(message);
      }
    };
  }

  private static final class MeteredCall<Q, A> extends SimpleForwardingServerCall<Q, A> {
    private final TrafficMetrics traffic;

    /**
     * By id, which a caller may repeat. Each has been charged to the node's memory budget, which
     * thus bounds this too.
     */
    private final ListMultimap<Long, Arrival> unanswered = LinkedListMultimap.create(1);

    MeteredCall(ServerCall<Q, A> call, TrafficMetrics traffic) {
      super(call);
      this.traffic = traffic;
    }

    synchronized void received(Q message) {
      long now = System.nanoTime();
      if (message instanceof ProduceRequest batch) {
        unanswered.put(UNARY, Arrival.of(batch, now));
      } else if (message instanceof ProduceStreamRequest stream
          // A message with more is refused whole, and is charged to no budget.
          && stream.getItemsCount() <= Limits.MAX_ITEMS_PER_STREAM_MESSAGE) {
        for (ProduceStreamRequest.Item item : stream.getItemsList()) {
          unanswered.put(item.getId(), Arrival.of(item.getRequest(), now));
        }
      }
    }

    @Override
    public void sendMessage(A message) {
      if (message instanceof ProduceStreamResponse stream) {
        stream.getResultsList().forEach(this::answered);
      } else if (message instanceof ConsumeResponse news) {
        news.getPartsList().forEach(part -> traffic.sent(part.getRecords()));
      } else if (message instanceof ProduceResponse response) {
        take(UNARY).ifPresent(batch -> traffic.acknowledged(batch, response));
      } else if (message instanceof FetchResponse page) {
        traffic.sent(page);
      }
      super.sendMessage(message);
    }

    @Override
    public void close(Status status, Metadata trailers) {
      if (!status.isOk() && take(UNARY).isPresent()) {
        traffic.failed(
            ApiException.detailOf(status.asException(trailers))
                .map(ErrorDetail::getReason)
                .orElse(Reason.REASON_INTERNAL));
      }
      super.close(status, trailers);
    }

    private void answered(ProduceStreamResponse.Result result) {
      Optional<Arrival> batch = take(result.getId());
      if (result.hasError()) {
        traffic.failed(result.getError().getReason());
      } else {
        batch.ifPresent(arrival -> traffic.acknowledged(arrival, result.getResponse()));
      }
    }

    private synchronized Optional<Arrival> take(long id) {
      List<Arrival> waiting = unanswered.get(id);
      return waiting.isEmpty() ? Optional.empty() : Optional.of(waiting.remove(0));
    }
  }
}

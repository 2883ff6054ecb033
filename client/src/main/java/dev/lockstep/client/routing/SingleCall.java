package dev.lockstep.client.routing;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.Outcome;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.wire.GrpcErrors;
import io.grpc.ClientCall;
import io.grpc.ClientStreamTracer;
import io.grpc.Context;
import io.grpc.MethodDescriptor;
import io.grpc.stub.ClientCalls;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** One attempt at a unary call on one node, for work that must not run twice at once. */
public final class SingleCall<Q, A> {
  private final NodeConnection node;
  private final MethodDescriptor<Q, A> method;
  private final Q request;
  private volatile boolean sent;
  private @Nullable ErrorDetail refusal;

  public SingleCall(NodeConnection node, MethodDescriptor<Q, A> method, Q request) {
    this.node = node;
    this.method = method;
    this.request = request;
  }

  /**
   * Makes the call and blocks for its answer.
   *
   * @param worthWaiting asked after each {@link ClusterClient#HEDGE_DELAY} without one
   * @throws LockstepException if the call fails or is given up
   */
  public A run(BooleanSupplier worthWaiting) {
    ClientCall<Q, A> call = node.newCall(method, Context.ROOT, new SendTracker());
    Future<A> answer = ClientCalls.futureUnaryCall(call, request);
    boolean givenUp = false;
    while (true) {
      try {
        return answer.get(ClusterClient.HEDGE_DELAY.toNanos(), NANOSECONDS);
      } catch (TimeoutException e) {
        if (!worthWaiting.getAsBoolean()) {
          // Its end is still waited for: only then is it settled whether the request left.
          givenUp = true;
          call.cancel("The client has stopped waiting.", null);
        }
      } catch (ExecutionException e) {
        refusal = GrpcErrors.detailOf(e).orElse(null);
        if (givenUp && refusal == null) {
          throw ErrorTranslator.noResponse(node);
        }
        node.setUnreachable(refusal == null);
        throw ErrorTranslator.of(node, e);
      } catch (InterruptedException e) {
        sent = true;
        answer.cancel(true);
        throw ErrorTranslator.interrupted();
      }
    }
  }

  /** What the node said, if it refused the call. */
  public Optional<ErrorDetail> refusal() {
    return Optional.ofNullable(refusal);
  }

  /** Whether a write that failed may have been stored all the same. */
  public boolean isInDoubt() {
    return refusal == null ? sent : refusal.getOutcome() != Outcome.OUTCOME_NOT_WRITTEN;
  }

  /** Tells a request that reached a connection from one that never found any. */
  private final class SendTracker extends ClientStreamTracer {
    @Override
    public void outboundMessage(int number) {
      sent = true;
    }
  }
}

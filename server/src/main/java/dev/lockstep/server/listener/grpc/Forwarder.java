package dev.lockstep.server.listener.grpc;

import static dev.lockstep.api.v1.Reason.REASON_UPGRADE_NEEDED;

import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.server.broker.Relay;
import dev.lockstep.server.broker.RoutesApi;
import dev.lockstep.server.listener.grpc.admission.AdmissionInterceptor;
import dev.lockstep.server.listener.grpc.admission.CallDeadline;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.GrpcErrors;
import io.grpc.CallOptions;
import io.grpc.ChannelCredentials;
import io.grpc.ClientCall;
import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Passes a unary call to the node that the broker has chosen, over that node's gRPC port. */
final class Forwarder implements AutoCloseable {
  private final RoutesApi routes;
  private final ForwardChannels channels;
  private final CallDeadline deadline;

  Forwarder(RoutesApi routes, ChannelCredentials credentials, CallDeadline deadline) {
    this.routes = routes;
    this.deadline = deadline;
    channels = new ForwardChannels(credentials);
    routes.changed().listen(() -> channels.dropUnless(routes::isUp));
  }

  /** That node authorizes the call again, by the name of its caller. */
  <Q, A> CompletableFuture<A> forward(UnaryCall<Q, A> call, Q request, Relay.Target target) {
    String member = target.member();
    var answer = new CompletableFuture<A>();
    ForwardChannels.Lease lease = channels.lease(member, target.node().getAddress());
    Futures.onDone(answer, (value, failure) -> lease.release().run());
    ClientCall<Q, A> forwarded;
    // In the caller's context, so that its deadline and its cancellation carry over.
    Context previous = call.context().attach();
    try {
      var options = CallOptions.DEFAULT.withDeadlineAfter(deadline.ofAnswerTo(call.method()));
      forwarded = lease.channel().newCall(call.method(), options);
    } finally {
      call.context().detach(previous);
    }
    var headers = new Metadata();
    headers.put(AdmissionInterceptor.FORWARDED_FOR, call.session().caller().name());
    forwarded.start(new AnswerListener<>(target.node().getNode(), answer), headers);
    forwarded.request(2);
    forwarded.sendMessage(request);
    forwarded.halfClose();

    // A frozen node keeps its connections open, but the peer transport notices.
    Runnable abandonIfDown =
        () -> {
          if (!routes.isUp(member)) {
            forwarded.cancel("it went down", null);
          }
        };
    routes.changed().listen(abandonIfDown);
    abandonIfDown.run();
    Futures.onDone(answer, (value, failure) -> routes.changed().forget(abandonIfDown));
    return answer;
  }

  @Override
  public void close() {
    channels.close();
  }

  private static final class AnswerListener<A> extends ClientCall.Listener<A> {
    private final String node;
    private final CompletableFuture<A> answer;
    private @Nullable A message;

    AnswerListener(String node, CompletableFuture<A> answer) {
      this.node = node;
      this.answer = answer;
    }

    @Override
    public void onMessage(A received) {
      message = received;
    }

    @Override
    public void onClose(Status status, Metadata trailers) {
      if (status.isOk() && message != null) {
        answer.complete(message);
        return;
      }
      if (status.getCode() == Status.Code.UNIMPLEMENTED) {
        answer.completeExceptionally(
            new ApiException(
                REASON_UPGRADE_NEEDED,
                "The call is for node %s, whose release lacks it. Upgrade that node first."
                    .formatted(node)));
        return;
      }
      Optional<ErrorDetail> refusal = GrpcErrors.detailOf(status.asRuntimeException(trailers));
      answer.completeExceptionally(
          refusal.isPresent()
              ? new ApiException(refusal.get())
              : new Relay.NoAnswerException(node, status.getCode().toString()));
    }
  }
}

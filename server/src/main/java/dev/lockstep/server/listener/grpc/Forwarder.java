package dev.lockstep.server.listener.grpc;

import static dev.lockstep.api.v1.Outcome.OUTCOME_UNKNOWN;
import static dev.lockstep.api.v1.Reason.REASON_NODE_UNAVAILABLE;
import static dev.lockstep.api.v1.Reason.REASON_UPGRADE_NEEDED;

import dev.lockstep.server.cluster.RaftGroup;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.listener.grpc.admission.AdmissionInterceptor;
import dev.lockstep.server.listener.grpc.admission.CallDeadline;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.security.Caller;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.wire.ApiException;
import io.grpc.CallOptions;
import io.grpc.ChannelCredentials;
import io.grpc.ClientCall;
import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.Status;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Passes a unary call to the node that can serve it, at most once, over that node's gRPC port. */
final class Forwarder implements AutoCloseable {

  private static final Context.Key<Boolean> FORWARDED = Context.keyWithDefault("forwarded", false);

  /** Marks the calls that came from another node. */
  static final ServerInterceptor MARKER =
      new ServerInterceptor() {
        @Override
        public <Q, A> ServerCall.Listener<Q> interceptCall(
            ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
          Context context =
              Context.current()
                  .withValue(FORWARDED, headers.containsKey(AdmissionInterceptor.FORWARDED_FOR));
          return Contexts.interceptCall(context, call, headers, next);
        }
      };

  /** A call as it arrived. Make it on the thread that gRPC called, which has its context. */
  record Call<Q, A>(MethodDescriptor<Q, A> method, Q request, boolean writes, Context context) {
    static <Q, A> Call<Q, A> read(MethodDescriptor<Q, A> method, Q request) {
      return new Call<>(method, request, false, Context.current());
    }

    static <Q, A> Call<Q, A> write(MethodDescriptor<Q, A> method, Q request) {
      return new Call<>(method, request, true, Context.current());
    }

    Call<Q, A> with(Q changed) {
      return new Call<>(method, changed, writes, context);
    }

    Caller caller() {
      return Objects.requireNonNull(Caller.OF_CALL.get(context));
    }

    boolean wasForwarded() {
      return FORWARDED.get(context);
    }
  }

  private final Routing routing;
  private final ForwardChannels channels;
  private final CallDeadline deadline;

  Forwarder(Routing routing, ChannelCredentials credentials, CallDeadline deadline) {
    this.routing = routing;
    this.deadline = deadline;
    channels = new ForwardChannels(credentials);
    routing.changed().listen(() -> channels.dropUnless(routing::isUp));
  }

  /** {@code here} must refuse, with the leader's address, if this node does not lead. */
  <Q, A> CompletableFuture<A> atLeader(
      RaftGroup group, Call<Q, A> call, Supplier<CompletableFuture<A>> here) {
    return call.wasForwarded()
        ? here.get()
        : routing.withLeader(group, leader -> atMember(leader, call, here));
  }

  <Q, A> CompletableFuture<A> atMember(
      String member, Call<Q, A> call, Supplier<CompletableFuture<A>> here) {
    if (routing.isSelf(member)) {
      return here.get();
    }
    if (call.wasForwarded() || !routing.isUp(member)) {
      throw unreachable(member, "it is down");
    }
    var answer = new CompletableFuture<A>();
    ForwardChannels.Lease lease = channels.lease(member, routing.addressOf(member).getAddress());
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
    headers.put(AdmissionInterceptor.FORWARDED_FOR, call.caller().name());
    forwarded.start(new Relay<>(member, call.writes(), answer), headers);
    forwarded.request(2);
    forwarded.sendMessage(call.request());
    forwarded.halfClose();

    // A frozen node keeps its connections open, but the peer transport notices.
    Runnable abandonIfDown =
        () -> {
          if (!routing.isUp(member)) {
            forwarded.cancel("it went down", null);
          }
        };
    routing.changed().listen(abandonIfDown);
    abandonIfDown.run();
    Futures.onDone(answer, (value, failure) -> routing.changed().forget(abandonIfDown));
    return answer;
  }

  private static ApiException unreachable(String member, String reason) {
    return new ApiException(
        REASON_NODE_UNAVAILABLE,
        "The call is for node " + MemberIds.nameOf(member) + ", but " + reason + ".");
  }

  @Override
  public void close() {
    channels.close();
  }

  private static final class Relay<A> extends ClientCall.Listener<A> {
    private final String member;
    private final boolean writes;
    private final CompletableFuture<A> answer;
    private @Nullable A message;

    Relay(String member, boolean writes, CompletableFuture<A> answer) {
      this.member = member;
      this.writes = writes;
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
                    .formatted(MemberIds.nameOf(member))));
        return;
      }
      ApiException lost = unreachable(member, "no answer came (" + status.getCode() + ")");
      answer.completeExceptionally(
          ApiException.detailOf(status.asRuntimeException(trailers))
              .map(ApiException::new)
              .orElse(writes ? lost.withOutcome(OUTCOME_UNKNOWN) : lost));
    }
  }
}

package dev.lockstep.server.listener.grpc.admission;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Outcome.OUTCOME_UNKNOWN;
import static dev.lockstep.api.v1.Reason.REASON_NODE_UNAVAILABLE;
import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;
import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;

import com.google.protobuf.Message;
import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.server.runtime.concurrent.ByteBudget;
import dev.lockstep.wire.ApiException;
import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.MethodDescriptor.PrototypeMarshaller;
import io.grpc.ServerCall;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A call as its service sees it. Each request is charged to the caller, parsed and checked before
 * the service gets it. The guard may end the call from any thread, which the service takes for a
 * cancellation.
 */
final class AdmittedCall<Q, A> extends ServerCall<Q, A> {
  /**
   * What a call is held to.
   *
   * @param check throws unless the request is allowed now
   */
  record Terms<Q>(Quota quota, long maxRequestBytes, Consumer<Q> check) {}

  private final ServerCall<InputStream, A> raw;
  private final MethodDescriptor<Q, A> method;
  private final Terms<Q> terms;
  private final ByteBudget memory;
  private final Consumer<ApiException> onRefusal;
  private final FlowControlWindow window;
  private final CallReset reset = CallReset.ofCurrentCall();
  private final boolean hasOwnDeadline = Context.current().getDeadline() != null;
  private volatile long lastArrivalNanos = System.nanoTime();

  /**
   * The bytes of the request in hand, and of the next. Apart, since a network thread adds to it.
   */
  private final Charge held = new Charge();

  private final Charge arriving = new Charge();

  private volatile boolean delivered;
  private boolean closed;
  private volatile boolean refused;
  private volatile boolean answered;
  private volatile @Nullable Q standingRequest;

  AdmittedCall(
      ServerCall<InputStream, A> raw,
      MethodDescriptor<Q, A> method,
      Terms<Q> terms,
      Consumer<ApiException> onRefusal) {
    this.raw = raw;
    this.method = method;
    this.terms = terms;
    this.onRefusal = onRefusal;
    memory = terms.quota().memory().requests();
    window = new FlowControlWindow(terms.quota().memory().heldBack());
  }

  void arrived(long bytes) {
    lastArrivalNanos = System.nanoTime();
    long size = arriving.add(bytes);
    if (size > terms.maxRequestBytes()) {
      shed(new ApiException(REASON_TOO_LARGE, "The request is larger than this call takes."));
    } else if (!memory.hasRoomBeside(size)) {
      shed(noRoom());
    }
  }

  private void coverWindow() {
    if (!method.getType().clientSendsOneMessage() && !window.coverIfHeldBack()) {
      shed(
          new ApiException(
              REASON_OVERLOADED,
              "The node is holding back too many streams, of this caller or of all. Retry."));
    }
  }

  /** A refusal waits behind answers that are not read, and until then the caller can send more. */
  private void shed(ApiException refusal) {
    refuse(refusal);
    if (answered) {
      reset.run();
    }
  }

  /** Ends a call whose request or answer is overdue, unless its caller has set a deadline. */
  void expireIfPast(CallDeadline deadline) {
    MethodType type = method.getType();
    if (hasOwnDeadline || !(delivered ? type == MethodType.UNARY : type.clientSendsOneMessage())) {
      return;
    }
    Duration limit = delivered ? deadline.ofAnswerTo(method) : deadline.ordinary();
    if (Duration.ofNanos(System.nanoTime() - lastArrivalNanos).compareTo(limit) > 0) {
      refuse(
          new ApiException(
              REASON_NODE_UNAVAILABLE,
              "The call has no deadline, and the node gave up on its %s after %s s. Retry."
                  .formatted(delivered ? "answer" : "request", limit.toSeconds())));
    }
  }

  /** Ends a stream or a long poll that would no longer be allowed. */
  void review() {
    Q request = standingRequest;
    if (request != null) {
      try {
        terms.check().accept(request);
      } catch (ApiException refusal) {
        refuse(refusal);
      }
    }
  }

  Listener<InputStream> listenerFor(Listener<Q> service, Runnable onEnd) {
    coverWindow();
    return new Listener<>() {
      @Override
      public void onMessage(InputStream message) {
        window.received();
        admit(message).ifPresent(service::onMessage);
        coverWindow();
        if (!method.getType().clientSendsOneMessage()) {
          // The service has budgets of its own for what it keeps of a stream.
          held.release();
        }
      }

      @Override
      public void onHalfClose() {
        window.close();
        if (!refused) {
          service.onHalfClose();
        }
      }

      @Override
      public void onReady() {
        if (!refused) {
          service.onReady();
        }
      }

      @Override
      public void onComplete() {
        end(refused ? service::onCancel : service::onComplete);
      }

      @Override
      public void onCancel() {
        end(service::onCancel);
      }

      private void end(Runnable tellService) {
        window.close();
        arriving.close();
        held.close();
        onEnd.run();
        tellService.run();
      }
    };
  }

  private Optional<Q> admit(InputStream message) {
    if (refused) {
      return Optional.empty();
    }
    try {
      RawRequest weighed = RawRequest.read(message, prototype());
      arriving.release();
      if (!memory.hasRoomBeside(held.add(weighed.weight()))) {
        throw noRoom();
      }
      Q request = cast(weighed.parse());
      // Noted first, so that no change of the rules falls between the check and a review.
      standingRequest = lasts(request) ? request : emptyIfStream();
      terms.check().accept(request);
      return deliver(request);
    } catch (ApiException refusal) {
      refuse(refusal);
      return Optional.empty();
    }
  }

  private boolean lasts(Q request) {
    return method.getType() == MethodType.SERVER_STREAMING || request instanceof FetchRequest;
  }

  /** Enough to have the caller's standing reviewed, without keeping its last batches. */
  private @Nullable Q emptyIfStream() {
    return method.getType().clientSendsOneMessage() ? null : cast(prototype());
  }

  private synchronized Optional<Q> deliver(Q request) {
    delivered |= !closed;
    return closed ? Optional.empty() : Optional.of(request);
  }

  private synchronized void refuse(ApiException refusal) {
    if (!closed) {
      closed = true;
      refused = true;
      onRefusal.accept(refusal);
      close(raw, refusal.withOutcome(delivered ? OUTCOME_UNKNOWN : OUTCOME_NOT_WRITTEN));
    }
  }

  static void close(ServerCall<?, ?> call, ApiException refusal) {
    StatusRuntimeException error = refusal.toGrpc();
    call.close(error.getStatus(), Objects.requireNonNull(error.getTrailers()));
  }

  private static ApiException noRoom() {
    return new ApiException(
        REASON_OVERLOADED,
        "The node has too many bytes of requests in hand, from this caller or from all. Retry.");
  }

  private Message prototype() {
    return (Message)
        Objects.requireNonNull(
            ((PrototypeMarshaller<Q>) method.getRequestMarshaller()).getMessagePrototype());
  }

  @SuppressWarnings("unchecked") // It is of the prototype's type.
  private Q cast(Message message) {
    return (Q) message;
  }

  @Override
  public synchronized void sendHeaders(Metadata headers) {
    if (!closed) {
      raw.sendHeaders(headers);
    }
  }

  @Override
  public synchronized void sendMessage(A message) {
    // The review that a change sets off may come after a record that was written behind it.
    review();
    if (!closed) {
      answered = true;
      raw.sendMessage(message);
    }
  }

  @Override
  public synchronized void close(Status status, Metadata trailers) {
    if (!closed) {
      closed = true;
      raw.close(status, trailers);
    }
  }

  @Override
  public void request(int messages) {
    window.asked(messages);
    raw.request(messages);
  }

  @Override
  public boolean isReady() {
    return !refused && raw.isReady();
  }

  @Override
  public boolean isCancelled() {
    return refused || raw.isCancelled();
  }

  @Override
  public MethodDescriptor<Q, A> getMethodDescriptor() {
    return method;
  }

  /** Bytes charged to the caller until they are released. Once closed, it takes no more. */
  private final class Charge {
    private long bytes;
    private boolean ended;

    synchronized long add(long more) {
      if (!ended) {
        memory.charge(more);
        bytes += more;
      }
      return bytes;
    }

    synchronized void release() {
      memory.release(bytes);
      bytes = 0;
    }

    synchronized void close() {
      ended = true;
      release();
    }
  }
}

package dev.lockstep.server.listener.grpc.admission;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Outcome.OUTCOME_UNKNOWN;
import static dev.lockstep.api.v1.Reason.REASON_NODE_UNAVAILABLE;
import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;
import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;

import com.google.protobuf.Message;
import dev.lockstep.server.runtime.concurrent.ByteBudget;
import dev.lockstep.server.security.Quota;
import dev.lockstep.server.security.Session;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.GrpcErrors;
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
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/**
 * A call as its service sees it. Each request is charged to the caller before it is parsed. The
 * call may be ended from any thread, which the service takes for a cancellation.
 */
final class AdmittedCall<Q, A> extends ServerCall<Q, A> {
  private final ServerCall<InputStream, A> raw;
  private final MethodDescriptor<Q, A> method;
  private final int maxRequestBytes;
  private final ByteBudget memory;
  private final Consumer<ApiException> onRefusal;
  private final FlowControlWindow window;
  private final CallTracer tracer = CallTracer.current();
  private final boolean hasOwnDeadline = Context.current().getDeadline() != null;
  private volatile long lastArrivalNanos = System.nanoTime();

  /**
   * The bytes of the current request, and of the next. Apart, since a network thread adds to it.
   */
  private final Charge current = new Charge();

  private final Charge arriving = new Charge();

  private volatile boolean delivered;
  private boolean closed;
  private volatile boolean refused;
  private volatile boolean forwarded;
  private volatile boolean answered;
  private volatile boolean waiting;
  private volatile boolean seenWaiting;

  AdmittedCall(
      ServerCall<InputStream, A> raw,
      MethodDescriptor<Q, A> method,
      Quota quota,
      int maxRequestBytes,
      Consumer<ApiException> onRefusal) {
    this.raw = raw;
    this.method = method;
    this.maxRequestBytes = maxRequestBytes;
    this.onRefusal = onRefusal;
    memory = quota.memory().requests();
    window = new FlowControlWindow(quota.memory().paused());
  }

  CallContext contextFor(Session session) {
    forwarded = session.forwarded();
    return new CallContext(session, this::abort, tracer::reset);
  }

  /**
   * gRPC buffers a request whether it is asked for or not, but counts its bytes only once it is.
   */
  void beginReading() {
    tracer.listen(this::arrived);
    if (method.getType().clientSendsOneMessage()) {
      // Two, as every service would ask: a second one is the caller's fault.
      raw.request(2);
    }
  }

  private void arrived(long bytes) {
    lastArrivalNanos = System.nanoTime();
    long size = arriving.add(bytes);
    if (size > maxRequestBytes) {
      shed(new ApiException(REASON_TOO_LARGE, "The request is larger than this call takes."));
    } else if (!memory.hasRoomBeside(size)) {
      shed(noRoom());
    }
  }

  private void chargeWindow() {
    if (!method.getType().clientSendsOneMessage() && !window.chargeIfPaused()) {
      shed(tooManyPaused());
    }
  }

  /** gRPC gives a call's executor one task at a time. */
  Executor runOn(Executor threads) {
    if (method.getType().clientSendsOneMessage()) {
      return threads;
    }
    return task -> {
      waiting = true;
      threads.execute(
          () -> {
            waiting = false;
            seenWaiting = false;
            window.resumed();
            task.run();
          });
    };
  }

  /** A stream that has waited for a thread since the last call is as good as paused. */
  void chargeIfStalled() {
    boolean stalled = waiting && seenWaiting;
    seenWaiting = waiting;
    if (stalled && !window.charge()) {
      refuse(tooManyPaused());
      tracer.reset();
    } else if (stalled && !waiting) {
      window.resumed();
    }
  }

  private static ApiException tooManyPaused() {
    return new ApiException(
        REASON_OVERLOADED,
        "The node has paused too many streams, of this caller or of all. Retry.");
  }

  /** A refusal waits behind answers that are not read, and until then the caller can send more. */
  private void shed(ApiException refusal) {
    refuse(refusal);
    if (answered) {
      tracer.reset();
    }
  }

  /** Ends a call whose request or answer is overdue, unless its caller has set a deadline. */
  void expireIfPast(CallDeadline deadline, long nowNanos) {
    MethodType type = method.getType();
    if (hasOwnDeadline || !(delivered ? type == MethodType.UNARY : type.clientSendsOneMessage())) {
      return;
    }
    Duration limit = delivered ? deadline.ofAnswerTo(method) : deadline.ordinary();
    if (Duration.ofNanos(nowNanos - lastArrivalNanos).compareTo(limit) > 0) {
      refuse(
          new ApiException(
              REASON_NODE_UNAVAILABLE,
              "The call has no deadline, and the node gave up on its %s after %s s. Retry."
                  .formatted(delivered ? "answer" : "request", limit.toSeconds())));
    }
  }

  Listener<InputStream> listenerFor(Listener<Q> service, Runnable onEnd) {
    chargeWindow();
    return new Listener<>() {
      @Override
      public void onMessage(InputStream message) {
        window.received();
        admit(message).ifPresent(service::onMessage);
        chargeWindow();
        if (!method.getType().clientSendsOneMessage()) {
          // The service has budgets of its own for what it keeps of a stream.
          current.release(Long.MAX_VALUE);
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

      private void end(Runnable notifyService) {
        window.close();
        arriving.close();
        current.close();
        onEnd.run();
        notifyService.run();
      }
    };
  }

  private Optional<Q> admit(InputStream message) {
    if (refused) {
      return Optional.empty();
    }
    try {
      RawRequest measured = RawRequest.read(message, prototype(), maxRequestBytes, forwarded);
      // What follows the only request of a call stays in gRPC's buffer.
      arriving.release(
          method.getType().clientSendsOneMessage() ? measured.bytes().size() : Long.MAX_VALUE);
      if (!memory.hasRoomBeside(current.add(measured.heapBytes()))) {
        throw noRoom();
      }
      return deliver(cast(measured.parse()));
    } catch (ApiException refusal) {
      refuse(refusal);
      return Optional.empty();
    }
  }

  private synchronized Optional<Q> deliver(Q request) {
    delivered |= !closed;
    return closed ? Optional.empty() : Optional.of(request);
  }

  private synchronized void refuse(ApiException refusal) {
    if (!closed) {
      onRefusal.accept(refusal);
      abort(refusal);
    }
  }

  synchronized void abort(ApiException refusal) {
    if (!closed) {
      closed = true;
      refused = true;
      close(raw, refusal.withOutcome(delivered ? OUTCOME_UNKNOWN : OUTCOME_NOT_WRITTEN));
    }
  }

  static void close(ServerCall<?, ?> call, ApiException refusal) {
    StatusRuntimeException error = GrpcErrors.toGrpc(refusal);
    call.close(error.getStatus(), Objects.requireNonNull(error.getTrailers()));
  }

  private static ApiException noRoom() {
    return new ApiException(
        REASON_OVERLOADED,
        "The node has too many bytes of requests in flight, from this caller or from all. Retry.");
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
    if (!method.getType().clientSendsOneMessage()) {
      window.asked(messages);
      raw.request(messages);
    }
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

    synchronized void release(long atMost) {
      long less = Math.min(bytes, atMost);
      memory.release(less);
      bytes -= less;
    }

    synchronized void close() {
      ended = true;
      release(Long.MAX_VALUE);
    }
  }
}

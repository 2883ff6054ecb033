package dev.lockstep.server.transport;

import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.Ping;
import dev.lockstep.internal.state.RunPosition;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.server.runtime.concurrent.WakeUps;
import java.io.EOFException;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * An ordered connection to one incarnation of one node, whose identity the handshake has checked.
 * Sending never blocks. When it closes, every unanswered call fails.
 */
public final class Connection implements AutoCloseable {
  /** Senders keep well below this by their own windows; beyond it, the other side is stuck. */
  private static final long MAX_QUEUED_BYTES = 128 << 20;

  /** Beyond that many failure timeouts, the reading thread is stuck and not just busy. */
  private static final int MAX_TIMEOUTS_UNREAD = 5;

  /** Serves one kind of call, on the connection's reading thread, which it must not hold. */
  public interface Handler {
    CompletableFuture<Frame.Builder> handle(Connection from, Frame call) throws IOException;
  }

  private final FramedSocket socket;
  private final String member;
  private final AtomicLong lastCallId = new AtomicLong();
  private final Map<Long, CompletableFuture<Frame>> unanswered = new ConcurrentHashMap<>();
  private final CompletableFuture<String> closed = new CompletableFuture<>();
  private final Runnable wakeUp = this::wakeSender;
  private List<Frame> queued = new ArrayList<>();
  private long queuedBytes;
  private @Nullable RunPosition position;
  private volatile long clockOffsetMs;
  private volatile Ping lastPing;
  private final long runId;
  private final AtomicLong pings = new AtomicLong();
  private final PeerAdmission admission;

  Connection(FramedSocket socket, String member, Ping first, PeerAdmission admission) {
    this.admission = admission;
    runId = first.getPosition().getRunId();
    this.socket = socket;
    this.member = member;
    lastPing = first;
    note(first);
  }

  /** The id of the member at the other end. */
  public String member() {
    return member;
  }

  /** Completes with the reason. */
  public CompletableFuture<String> closed() {
    return closed;
  }

  /** Fails with an {@link IOException} if the call is refused or the connection closes. */
  public CompletableFuture<Frame> call(Frame.Builder call) {
    long id = lastCallId.incrementAndGet();
    var answer = new CompletableFuture<Frame>();
    unanswered.put(id, answer);
    // Also when the caller gives up and completes it.
    Futures.onDone(answer, (frame, failure) -> unanswered.remove(id));
    tell(call.setCallId(id));
    if (closed.isDone()) {
      answer.completeExceptionally(new IOException(closed.join()));
    }
    return answer;
  }

  /** Sends a frame that gets no answer. */
  public void tell(Frame.Builder message) {
    if (!enqueue(message.setSequence(admission.ownSequence()).build())) {
      close("it does not read what is sent");
    }
    WakeUps.request(wakeUp);
  }

  private synchronized void wakeSender() {
    notifyAll();
  }

  private synchronized boolean enqueue(Frame frame) {
    queuedBytes += frame.getSerializedSize();
    if (queuedBytes > MAX_QUEUED_BYTES || closed.isDone()) {
      return false;
    }
    queued.add(frame);
    return true;
  }

  private synchronized List<Frame> dequeue() throws InterruptedException {
    while (queued.isEmpty() && !closed.isDone()) {
      wait();
    }
    List<Frame> frames = queued;
    queued = new ArrayList<>();
    queuedBytes = 0;
    return frames;
  }

  /** Reads on this thread until the connection closes. */
  void serve(Handler handler) {
    Threads.start(Thread.currentThread().getName() + "-send", this::sendUntilClosed);
    WakeUps.holdDuring(() -> receiveUntilClosed(handler));
  }

  private void receiveUntilClosed(Handler handler) {
    try {
      while (!closed.isDone()) {
        Frame frame = socket.receive();
        notePosition(frame);
        dispatch(frame, handler);
      }
    } catch (EOFException e) {
      close("it closed the connection");
    } catch (IOException | RuntimeException e) {
      close(String.valueOf(e.getMessage()));
    }
  }

  private void notePosition(Frame frame) {
    RunPosition known = frame.getPing().hasPosition() ? frame.getPing().getPosition() : position;
    if (known != null && (frame.hasPing() || frame.getSequence() > known.getSequence())) {
      position =
          known.toBuilder().setSequence(Math.max(known.getSequence(), frame.getSequence())).build();
      admission.noteSeen(member, position);
    }
  }

  private void sendUntilClosed() {
    try {
      while (!closed.isDone()) {
        socket.send(dequeue());
      }
    } catch (IOException | InterruptedException e) {
      close(String.valueOf(e.getMessage()));
    }
  }

  private void dispatch(Frame frame, Handler handler) {
    if (frame.hasPing()) {
      note(frame.getPing());
      pings.incrementAndGet();
    } else if (frame.getAnswer()) {
      CompletableFuture<Frame> answer = unanswered.get(frame.getCallId());
      if (answer != null && frame.hasFailure()) {
        answer.completeExceptionally(new IOException(frame.getFailure()));
      } else if (answer != null) {
        answer.complete(frame);
      }
    } else {
      long id = frame.getCallId();
      Futures.onDone(
          Futures.attempt(() -> handler.handle(this, frame)),
          (answer, failure) -> {
            if (id != 0) {
              Frame.Builder reply =
                  failure == null
                      ? answer
                      : Frame.newBuilder().setFailure(String.valueOf(failure.getMessage()));
              tell(reply.setCallId(id).setAnswer(true));
            }
          });
    }
  }

  /** Pings, and closes the connection if nothing has come for the timeout. */
  void keepAlive(Duration timeout, Ping ping) {
    Duration silence = socket.silence();
    // Unread bytes show that it is this side which is slow, and an election would not help it.
    if (silence.compareTo(timeout) > 0
        && (silence.compareTo(timeout.multipliedBy(MAX_TIMEOUTS_UNREAD)) > 0
            || !socket.hasUnreadBytes())) {
      close("it was silent for " + timeout.toMillis() + " ms");
    } else {
      tell(Frame.newBuilder().setPing(ping));
    }
  }

  void resetSilence() {
    socket.markHeard();
  }

  /** The other side's wall clock, carried on from its last ping by this side's monotonic one. */
  long wallClockMs() {
    return clockOffsetMs + System.nanoTime() / 1_000_000;
  }

  /** Names the other side's run; 0 if its release names none. */
  long runId() {
    return runId;
  }

  long pings() {
    return pings.get();
  }

  Ping lastPing() {
    return lastPing;
  }

  private void note(Ping ping) {
    lastPing = ping;
    clockOffsetMs = ping.getWallClockMs() - System.nanoTime() / 1_000_000;
  }

  @Override
  public void close() {
    close("this node closed the connection");
  }

  private void close(String reason) {
    if (closed.complete(reason)) {
      socket.close();
      synchronized (this) {
        queued.clear();
        notifyAll();
      }
      var failure = new IOException(reason);
      unanswered.values().forEach(answer -> answer.completeExceptionally(failure));
    }
  }
}

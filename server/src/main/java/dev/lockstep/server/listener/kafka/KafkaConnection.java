package dev.lockstep.server.listener.kafka;

import dev.lockstep.api.v1.Reason;
import dev.lockstep.server.listener.kafka.FrameReader.Frame;
import dev.lockstep.server.listener.kafka.api.Client;
import dev.lockstep.server.listener.kafka.api.ProtocolViolation;
import dev.lockstep.server.listener.kafka.api.RequestMemory;
import dev.lockstep.server.runtime.concurrent.ByteBudget;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.WakeUps;
import dev.lockstep.server.security.Quota;
import dev.lockstep.wire.ApiException;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslHandshakeCompletionEvent;
import io.netty.util.concurrent.ScheduledFuture;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * One client's connection. Answers leave in the order of their requests. Writes overlap, and any
 * other request runs alone. Whatever is short, it stops reading, since the protocol has no other
 * backpressure. Its state is confined to its event loop.
 */
final class KafkaConnection extends ChannelInboundHandlerAdapter {
  private static final int MAX_REQUEST_BYTES = 16 << 20;
  private static final int MAX_WRITES_IN_FLIGHT = 64;

  /** All that a client may send before it has authenticated. */
  private static final int MAX_ANONYMOUS_BYTES = 8 << 10;

  /** Up to this, an answer is sent whether or not its caller has left others unread. */
  private static final int SMALL_ANSWER_BYTES = 64 << 10;

  private static final Duration QUOTA_PAUSE = Duration.ofMillis(10);
  private static final Duration AUTHENTICATION_TIMEOUT = Duration.ofSeconds(10);
  private static final Duration IDLE_TIMEOUT = Duration.ofMinutes(10);

  /** For a request that is half sent, or an answer that is not read, while its memory is wanted. */
  private static final Duration STALL_TIMEOUT = Duration.ofSeconds(5);

  private record Exchange(boolean isWrite, RequestMemory charges, CompletableFuture<Reply> reply) {}

  private final Channel channel;
  private final Client client;
  private final RequestDispatcher dispatcher;

  private final Runnable wake = this::advanceSoon;
  private final FrameReader frames = new FrameReader(wake);

  /** Its own, so that strangers cannot keep others from authenticating, nor probes from passing. */
  private final ByteBudget anonymous = new ByteBudget(MAX_ANONYMOUS_BYTES);

  private final Queue<Exchange> running = new ArrayDeque<>();
  private final long openedNanos = System.nanoTime();
  private final AtomicBoolean wakeQueued = new AtomicBoolean();
  private @Nullable Frame next;
  private @Nullable ScheduledFuture<?> watchdog;
  private long activeNanos = openedNanos;
  private long anonymousBytes;
  private int unsent;
  private boolean hungUp;
  private boolean closed;

  KafkaConnection(Channel channel, Client client, RequestDispatcher dispatcher) {
    this.channel = channel;
    this.client = client;
    this.dispatcher = dispatcher;
  }

  @Override
  public void channelActive(ChannelHandlerContext context) {
    watchdog =
        channel.eventLoop().scheduleWithFixedDelay(this::closeIfOverdue, 2, 2, TimeUnit.SECONDS);
    if (channel.pipeline().get(SslHandler.class) == null) {
      client.identify(Optional.empty());
    }
  }

  @Override
  public void userEventTriggered(ChannelHandlerContext context, Object event) {
    if (event instanceof SslHandshakeCompletionEvent handshake && handshake.isSuccess()) {
      client.identify(Optional.of(channel.pipeline().get(SslHandler.class).engine().getSession()));
    }
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object read) {
    var bytes = (ByteBuf) read;
    anonymousBytes += client.isAuthenticated() ? 0 : bytes.readableBytes();
    frames.add(bytes);
    if (anonymousBytes > MAX_ANONYMOUS_BYTES) {
      fail(Client.unauthenticated());
    }
    advance();
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext context) {
    advanceSoon();
  }

  private void advanceSoon() {
    if (wakeQueued.compareAndSet(false, true)) {
      try {
        channel
            .eventLoop()
            .execute(
                () -> {
                  wakeQueued.set(false);
                  advance();
                });
      } catch (RejectedExecutionException stopping) {
        // The listener has closed, and every connection with it.
      }
    }
  }

  private void advance() {
    try {
      sendAnswered();
      while (!closed && startNext()) {
        activeNanos = System.nanoTime();
      }
      if (!hungUp) {
        channel.config().setAutoRead(!frames.hasUnread());
      } else if (next == null && !frames.hasUnread() && !isWriting()) {
        close();
      }
    } catch (RuntimeException e) {
      fail(e);
    }
    if (closed) {
      frames.close();
    }
  }

  private boolean isWriting() {
    return !running.isEmpty() && running.element().isWrite();
  }

  private boolean startNext() {
    boolean known = client.isAuthenticated();
    // Between two requests, so that a muted connection holds no memory.
    if (next == null && client.muting().isMuted(wake) && frames.partialFor().isZero()) {
      return false;
    } else if (next == null && (known || running.isEmpty())) {
      next =
          frames
              .next(
                  known ? client.quota().memory().requests() : anonymous,
                  known ? MAX_REQUEST_BYTES : MAX_ANONYMOUS_BYTES)
              .orElse(null);
    }
    Frame frame = next;
    if (frame == null) {
      return false;
    }
    boolean isWrite = known && RequestDispatcher.isProduce(frame.bytes());
    boolean hasTurn =
        running.isEmpty() || (isWrite && isWriting() && running.size() < MAX_WRITES_IN_FLIGHT);
    Quota quota = client.quota();
    if (!hasTurn
        || !(hungUp || channel.isWritable())
        || (isWrite && !client.hasRoomToWrite(wake))
        || (known && isThrottled(frame, isWrite, quota))
        || !takeCall(quota)) {
      return false;
    }
    next = null;
    var charges = new RequestMemory(frame.budget());
    charges.onRelease(() -> frame.budget().release(frame.bytes().capacity()));
    charges.onRelease(quota::closeCall);
    CompletableFuture<Reply> reply =
        Futures.attemptOn(client.serial(), () -> dispatcher.handle(frame.bytes(), charges));
    running.add(new Exchange(isWrite, charges, reply));
    Futures.onDone(reply, (answer, failure) -> WakeUps.request(wake));
    return true;
  }

  private boolean isThrottled(Frame frame, boolean isWrite, Quota quota) {
    if (isWrite || RequestDispatcher.isFetch(frame.bytes())) {
      client.muting().begin(isWrite ? quota.produceRate() : quota.fetchRate());
    }
    return client.muting().isMuted(wake);
  }

  private boolean takeCall(Quota quota) {
    try {
      quota.countTowardsRate();
      quota.openCall();
      return true;
    } catch (ApiException overQuota) {
      var unused =
          channel.eventLoop().schedule(wake, QUOTA_PAUSE.toMillis(), TimeUnit.MILLISECONDS);
      return false;
    }
  }

  private void sendAnswered() {
    boolean any = false;
    while (!closed && !running.isEmpty() && running.element().reply().isDone()) {
      // It stays queued until it is in Netty's hands, so that a failure releases it.
      send(running.element().reply().join(), running.element().charges());
      running.poll();
      any = true;
    }
    if (any) {
      activeNanos = System.nanoTime();
      channel.flush();
    }
  }

  private void send(Reply reply, RequestMemory charges) {
    if (reply.size() < 0 || hungUp) {
      charges.release();
      return;
    }
    ByteBudget answers = client.quota().memory().fetched();
    if (reply.size() - reply.recordBytes() > SMALL_ANSWER_BYTES && answers.isOverdrawn()) {
      throw new ProtocolViolation("Too many answers of this node are waiting to be read.");
    }
    ByteBuf buffer = reply.encode(channel.alloc());
    answers.charge(reply.ownBytes());
    if (reply.lentBytes() == 0) {
      charges.release();
    } else {
      charges.releaseAllButAnswer();
    }
    unsent++;
    var unused =
        channel
            .write(buffer)
            .addListener(
                written -> {
                  unsent--;
                  charges.release();
                  answers.release(reply.ownBytes());
                  if (reply.closes() || !written.isSuccess()) {
                    close();
                  }
                });
  }

  private void closeIfOverdue() {
    long now = System.nanoTime();
    Duration quiet = Duration.ofNanos(now - activeNanos);
    Quota.Memory memory = client.quota().memory();
    boolean holdsWantedMemory =
        !memory.fetched().hasRoom() || (next != null && !memory.requests().hasRoom());
    if (!client.isAuthenticated() && now - openedNanos > AUTHENTICATION_TIMEOUT.toNanos()) {
      fail(Client.unauthenticated());
    } else if (frames.partialFor().compareTo(STALL_TIMEOUT) > 0 && !memory.requests().hasRoom()) {
      fail(new ProtocolViolation("It has stopped in the middle of a request."));
    } else if (unsent > 0 && quiet.compareTo(STALL_TIMEOUT) > 0 && holdsWantedMemory) {
      fail(new ProtocolViolation("It has stopped reading its answers."));
    } else if (!isWriting() && dispatcher.sasl().hasLapsed()) {
      // No refusal: a client renews its token only when it next has something to send.
      close();
    } else if (quiet.compareTo(IDLE_TIMEOUT) > 0 && (running.isEmpty() || unsent > 0)) {
      close();
    }
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
    fail(cause);
  }

  private void fail(Throwable failure) {
    Throwable cause = Futures.cause(failure);
    if (cause instanceof ApiException refusal) {
      client.refused("Connection", refusal);
    } else if (!closed && !client.isAuthenticated()) {
      DisconnectLog.explain(cause)
          .ifPresent(
              why ->
                  client.refused(
                      "Connection", new ApiException(Reason.REASON_UNAUTHENTICATED, why)));
    }
    if (!closed) {
      DisconnectLog.report(client.host(), cause);
    }
    close();
  }

  /** What has arrived is still carried out: with acks=0, a producer hangs up once it has sent. */
  @Override
  public void channelInactive(ChannelHandlerContext context) {
    hungUp = true;
    if (channel.eventLoop().isShuttingDown()) {
      close();
    }
    advance();
  }

  /** What is running stays charged until it ends. */
  private void close() {
    if (closed) {
      return;
    }
    closed = true;
    // Answers before the one that failed are due all the same.
    var unused = channel.flush().close();
    if (watchdog != null) {
      watchdog.cancel(false);
    }
    frames.close();
    if (next != null) {
      next.budget().release(next.bytes().capacity());
    }
    running.forEach(
        exchange ->
            Futures.onDone(exchange.reply(), (reply, failure) -> exchange.charges().release()));
    running.clear();
    client.close();
  }
}

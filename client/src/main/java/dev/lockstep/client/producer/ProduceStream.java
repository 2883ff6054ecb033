package dev.lockstep.client.producer;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.ProduceStreamRequest;
import dev.lockstep.api.v1.ProduceStreamResponse;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.producer.RecentMessages.Message;
import dev.lockstep.client.routing.ErrorTranslator;
import dev.lockstep.client.routing.NodeConnection;
import dev.lockstep.wire.GrpcErrors;
import io.grpc.ClientCall;
import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** One {@code ProduceStream} call, which matches results to the attempts that they answer. */
final class ProduceStream {

  /** Longer than a node takes, by default, to give up on a write. */
  static final long STUCK_NANOS = SECONDS.toNanos(15);

  private record Item(SendAttempt attempt, Message message) {}

  private final NodeConnection node;
  private final Sender sender;
  private final ClientCall<ProduceStreamRequest, ProduceStreamResponse> call;
  private final Map<Long, Item> unanswered = new LinkedHashMap<>();
  private final RecentMessages recent = new RecentMessages();
  private long nextId;

  /** The first item that was sent after the node announced a pause. Its answer ends the pause. */
  private long firstPausedId = Long.MAX_VALUE;

  private long quietSinceNanos;
  private boolean ended;

  ProduceStream(NodeConnection node, Sender sender, long now) {
    this.node = node;
    this.sender = sender;
    this.quietSinceNanos = now;
    this.call = node.newCall(LogGrpc.getProduceStreamMethod(), Context.ROOT);
    call.start(new Listener(), new Metadata());
    // There are never more results than items, so they need no flow control.
    call.request(Integer.MAX_VALUE);
  }

  boolean isReady() {
    return !ended && call.isReady();
  }

  /** For how long the node has owed a connection or an answer. */
  long silenceNanos(long now) {
    return unanswered.isEmpty() && isReady() ? 0 : now - quietSinceNanos;
  }

  RecentMessages recent() {
    return recent;
  }

  void send(List<SendAttempt> attempts, long now) {
    if (unanswered.isEmpty()) {
      quietSinceNanos = now;
    }
    Message message = recent.sent(attempts.size(), now);
    var request = ProduceStreamRequest.newBuilder();
    for (SendAttempt attempt : attempts) {
      long id = nextId++;
      unanswered.put(id, new Item(attempt, message));
      request.addItems(
          ProduceStreamRequest.Item.newBuilder()
              .setId(id)
              .setRequest(attempt.writer().requestFor(attempt.inFlight())));
    }
    call.sendMessage(request.build());
  }

  void breakIfStuck(long now) {
    boolean stuck =
        unanswered.isEmpty()
            ? silenceNanos(now) > STUCK_NANOS
            : now - unanswered.values().iterator().next().message().sentNanos > STUCK_NANOS;
    if (stuck) {
      cancel();
      end(ErrorTranslator.noResponse(node), now);
    }
  }

  void cancel() {
    call.cancel("The producer has no more use for this stream.", null);
  }

  private void receive(ProduceStreamResponse response) {
    long now = System.nanoTime();
    quietSinceNanos = now;
    if (response.getThrottleMs() > 0) {
      sender.senderFor(node).throttledUntil(now + MILLISECONDS.toNanos(response.getThrottleMs()));
      firstPausedId = nextId;
    }
    for (ProduceStreamResponse.Result result : response.getResultsList()) {
      Item item = unanswered.remove(result.getId());
      if (item == null) {
        continue;
      }
      if (result.getId() >= firstPausedId) {
        firstPausedId = Long.MAX_VALUE;
        sender.senderFor(node).throttleEnded(now);
      }
      recent.itemAnswered(item.message(), now);
      PartitionWriter writer = item.attempt().writer();
      if (result.hasResponse()) {
        writer.acknowledged(item.attempt(), result.getResponse().getBaseOffset(), now);
      } else {
        writer.refused(item.attempt(), result.getError(), now);
      }
      writer.advance(now);
    }
  }

  /** A node that says "not written" of a whole stream has taken none of its messages. */
  private void closed(Throwable failure) {
    long now = System.nanoTime();
    Optional<ErrorDetail> refusal =
        GrpcErrors.detailOf(failure).filter(detail -> detail.getOutcome() == OUTCOME_NOT_WRITTEN);
    if (refusal.isPresent()) {
      unanswered
          .values()
          .forEach(item -> item.attempt().writer().refused(item.attempt(), refusal.get(), now));
      unanswered.clear();
    }
    end(ErrorTranslator.of(node, failure), now);
  }

  private void end(LockstepException cause, long now) {
    if (!ended) {
      ended = true;
      sender.senderFor(node).streamEnded(cause, now);
      unanswered
          .values()
          .forEach(item -> item.attempt().writer().failed(item.attempt(), cause, now));
      unanswered.clear();
    }
  }

  private final class Listener extends ClientCall.Listener<ProduceStreamResponse> {
    @Override
    public void onReady() {
      sender.execute(() -> {});
    }

    @Override
    public void onMessage(ProduceStreamResponse response) {
      sender.execute(() -> receive(response));
    }

    @Override
    public void onClose(Status status, Metadata trailers) {
      sender.execute(() -> closed(status.asException(trailers)));
    }
  }
}

package dev.lockstep.client;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.lockstep.api.v1.ConsumeRequest;
import dev.lockstep.api.v1.ConsumeResponse;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.Position;
import dev.lockstep.wire.ApiException;
import io.grpc.stub.ServerCallStreamObserver;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** The server's end of one consume stream. */
final class ScriptedReader {
  private static final long HEARTBEAT_NANOS = MILLISECONDS.toNanos(500);

  private final ScriptedNode node;
  private final ConsumeRequest request;
  private final ServerCallStreamObserver<ConsumeResponse> caller;
  private final Map<Integer, Position> reached = new HashMap<>();
  private final Set<Integer> failed = new HashSet<>();
  private long sentAtNanos = System.nanoTime();
  private boolean completed;

  ScriptedReader(
      ScriptedNode node, ConsumeRequest request, ServerCallStreamObserver<ConsumeResponse> caller) {
    this.node = node;
    this.request = request;
    this.caller = caller;
    caller.setOnCancelHandler(() -> {});
  }

  boolean isCancelled() {
    return completed || caller.isCancelled();
  }

  void feed() {
    while (!completed && caller.isReady()) {
      var message = ConsumeResponse.newBuilder();
      for (int index = 0; index < request.getPositionsCount(); index++) {
        if (!failed.contains(index)) {
          addRecords(index, message);
        }
      }
      if (message.getPartsCount() == 0 && System.nanoTime() - sentAtNanos < HEARTBEAT_NANOS) {
        return;
      }
      sentAtNanos = System.nanoTime();
      node.bytesFed.addAndGet(message.build().getSerializedSize());
      caller.onNext(message.build());
      if (failed.size() == request.getPositionsCount()) {
        completed = true;
        caller.onCompleted();
      }
    }
  }

  private void addRecords(int index, ConsumeResponse.Builder message) {
    Position position = reached.getOrDefault(index, request.getPositions(index));
    var part = ConsumeResponse.Part.newBuilder().setPositionIndex(index);
    try {
      ModelPartition partition =
          node.cluster
              .topic(position.getTopic(), position.getTopicId())
              .partitions
              .get(position.getPartition());
      if (!request.getAnyRole()) {
        node.checkLeads(partition);
      }
      if (node.repairing != null) {
        throw new ApiException(node.repairing, "The replica is being repaired.");
      }
      FetchResponse fetched = partition.read(position);
      var next = position.toBuilder().setOffset(fetched.getNextOffset());
      if (fetched.hasCursor()) {
        next.setCursor(fetched.getCursor());
      }
      if (next.getOffset() <= node.feedsUpTo
          && !next.build().equals(reached.put(index, next.build()))) {
        message.addParts(part.setRecords(fetched));
      }
    } catch (ApiException e) {
      failed.add(index);
      message.addParts(part.setError(e.detail()));
    }
  }
}

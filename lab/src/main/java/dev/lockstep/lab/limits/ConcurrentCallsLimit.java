package dev.lockstep.lab.limits;

import dev.lockstep.api.v1.ConsumeRequest;
import dev.lockstep.api.v1.ConsumeResponse;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.Position;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ManagedChannel;
import io.grpc.stub.ClientCalls;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.Stream;

/** The calls that one connection has open. One more is not refused, but waits. */
final class ConcurrentCallsLimit implements Limit {
  private static final int CALLS = 1024;

  private record Call(ClientCall<?, ?> handle, Responses<ConsumeResponse> responses) {}

  private final LimitCluster cluster;
  private Position partition = Position.getDefaultInstance();

  ConcurrentCallsLimit(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    partition = Topics.partition(cluster.topics.create("calls"), 0);
  }

  @Override
  public void write(int round) {
    withAllOpen(
        (channel, calls) -> {
          long offset =
              cluster
                  .topics
                  .produce(Topics.writeTo(partition).addRecords(Sizes.recordWith(1)))
                  .getBaseOffset();
          calls.forEach(
              call ->
                  cluster.await(
                      "a record on each stream", () -> passes(call.responses().next(), offset)));
        });
  }

  private static boolean passes(ConsumeResponse message, long offset) {
    return message.getPartsList().stream()
        .anyMatch(part -> part.getRecords().getNextOffset() > offset);
  }

  @Override
  public void exceed() {
    withAllOpen(
        (channel, calls) -> {
          Call further = consume(channel);
          Checks.expect(
              further.responses().poll(Duration.ofMillis(500)).isEmpty(), "one more call to wait");
          calls.get(0).handle().cancel("It makes room.", null);
          Checks.expectCount(
              further.responses().next().getPartsCount(), 1, "part once a call has ended");
        });
  }

  @Override
  public void verify() {
    cluster.topics.expectStored(partition, 0, Collections.nCopies(ROUNDS, Sizes.recordWith(1)));
    write(ROUNDS + 1);
  }

  private void withAllOpen(BiConsumer<ManagedChannel, List<Call>> action) {
    ManagedChannel channel = cluster.grpc.connect(cluster.grpc.liveNode(), 1);
    try {
      List<Call> calls = Stream.generate(() -> consume(channel)).limit(CALLS).toList();
      calls.forEach(
          call -> Checks.expectCount(call.responses().next().getPartsCount(), 1, "first part"));
      action.accept(channel, calls);
    } finally {
      channel.shutdownNow();
    }
  }

  private Call consume(ManagedChannel channel) {
    var call = channel.newCall(LogGrpc.getConsumeMethod(), CallOptions.DEFAULT);
    var responses = new Responses<ConsumeResponse>();
    ClientCalls.asyncServerStreamingCall(
        call,
        ConsumeRequest.newBuilder().addPositions(partition).setAnyRole(true).build(),
        responses);
    return new Call(call, responses);
  }
}

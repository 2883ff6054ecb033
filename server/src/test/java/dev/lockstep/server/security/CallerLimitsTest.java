package dev.lockstep.server.security;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Reason.REASON_OVERLOADED;
import static dev.lockstep.client.admin.AccessRule.Right.READ;
import static dev.lockstep.client.admin.AccessRule.onTopic;
import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.fetch;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.common.base.Ascii;
import com.google.common.util.concurrent.ListenableFuture;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnknownFieldSet;
import dev.lockstep.api.v1.ConsumeRequest;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.ProduceStreamRequest;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.server.runtime.config.CallerLimits;
import dev.lockstep.wire.tls.TlsFiles;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.Context;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.StatusRuntimeException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A greedy caller meets each limit, while a modest one is served. */
class CallerLimitsTest {
  private static final FetchRequest READ_FIRST = fetch("orders", 0, 0).build();
  private static final FetchRequest WAIT_FOR_NEXT =
      fetch("orders", 0, 1).setMaxWaitMs(30_000).build();

  @AutoClose private SecureCluster cluster;
  private String greedy;
  private LogGrpc.LogBlockingStub modest;

  @Test
  void connections() {
    start(new CallerLimits(1000, 2, 1000, 1000));
    ManagedChannel first = cluster.channel("n1", cluster.certificateOf("greedy"));
    LogGrpc.newBlockingStub(first).fetch(READ_FIRST);
    asGreedy().fetch(READ_FIRST);
    var third = asGreedy();

    assertOverloaded(() -> third.fetch(READ_FIRST), "2 connections");
    first.shutdownNow();
    eventually().ignoreExceptions().until(() -> third.fetch(READ_FIRST).getRecordsCount() == 1);
  }

  @Test
  void connectionsFromOneAddressButNotThoseOfNodes() {
    start(new CallerLimits(16, 1000, 1000, 1000));
    var failures =
        Stream.generate(() -> catchThrowable(() -> asGreedy().fetch(READ_FIRST))).limit(9).toList();

    assertThat(failures.get(0)).isNull();
    assertThat(failures.get(8)).isInstanceOf(StatusRuntimeException.class);
    assertThat(modest.fetch(READ_FIRST).getRecordsCount()).isEqualTo(1);
    var node =
        LogGrpc.newBlockingStub(
            cluster.channel("n1", cluster.nodes.config("n1").security().tls().orElseThrow()));
    assertThat(node.fetch(READ_FIRST).getRecordsCount()).isEqualTo(1);
  }

  @Test
  void openCalls() {
    start(new CallerLimits(1000, 1000, 8, 1000));
    var log = asGreedy();
    var request = ConsumeRequest.newBuilder().addPositions(READ_FIRST.getPosition()).build();
    try (Context.CancellableContext streams = Context.current().withCancellation()) {
      streams.run(() -> IntStream.range(0, 8).forEach(stream -> log.consume(request).next()));

      assertOverloaded(() -> log.fetch(READ_FIRST), "8 open calls");
    }
    eventually().ignoreExceptions().until(() -> log.fetch(READ_FIRST).getRecordsCount() == 1);
  }

  @Test
  void callsASecond() {
    start(new CallerLimits(1000, 1000, 1000, 20));
    var log = asGreedy();

    assertOverloaded(
        () -> IntStream.range(0, 10_000).forEach(call -> log.fetch(READ_FIRST)),
        "20 calls a second");
    eventually().ignoreExceptions().until(() -> log.fetch(READ_FIRST).getRecordsCount() == 1);
  }

  @Test
  void bytesOfRequestsInFlight() {
    start(CallerLimits.DEFAULT);
    var padding =
        UnknownFieldSet.Field.newBuilder()
            .addLengthDelimited(ByteString.copyFrom(new byte[3 << 20]));
    FetchRequest heavy =
        WAIT_FOR_NEXT.toBuilder()
            .setUnknownFields(UnknownFieldSet.newBuilder().addField(99, padding.build()).build())
            .build();
    var log = LogGrpc.newFutureStub(cluster.channel("n1", greedy));
    List<ListenableFuture<FetchResponse>> polls =
        Stream.generate(() -> log.fetch(heavy)).limit(20).toList();

    // Half of the 32 MiB, and the one that overshoots.
    eventually().until(() -> polls.stream().filter(poll -> !poll.isDone()).count() <= 6);
    assertOverloaded(
        polls.stream().filter(Future::isDone).findAny().orElseThrow()::get, "too many bytes");

    cluster.nodes.log("n1").produce(batch("orders", "next").build());
    eventually().until(() -> polls.stream().allMatch(Future::isDone));
    eventually().ignoreExceptions().until(() -> log.fetch(heavy).get().getRecordsCount() == 1);
  }

  @Test
  void streamsUnderBackpressure() {
    start(CallerLimits.DEFAULT);
    // Its refusals are more than gRPC buffers for a caller that does not read.
    var message = ProduceStreamRequest.newBuilder();
    IntStream.range(0, 1000)
        .forEach(id -> message.addItemsBuilder().setId(id).setRequest(batch("orders", "denied")));
    Channel channel = cluster.channel("n1", greedy);

    try (Context.CancellableContext streams = Context.current().withCancellation()) {
      streams.run(
          () -> IntStream.range(0, 8).forEach(stream -> sendUnread(channel, message.build())));

      // Half of the 32 MiB covers the windows of four.
      eventually().until(() -> overloadsCounted() >= 4);
      assertThat(modest.fetch(READ_FIRST).getRecordsCount()).isEqualTo(1);
    }
  }

  /** A caller that reads nothing does not learn that its stream has ended. */
  private double overloadsCounted() throws Exception {
    TlsFiles ofNode = cluster.nodes.config("n1").security().tls().orElseThrow();
    return cluster
        .get("n1", "/metrics", ofNode, Optional.empty())
        .body()
        .lines()
        .filter(
            line ->
                line.startsWith("lockstep_refused_calls_total")
                    && Ascii.toUpperCase(line).contains("OVERLOADED"))
        .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' ') + 1)))
        .sum();
  }

  /** Sends for as long as the node takes messages, and reads no answer. */
  private static void sendUnread(Channel channel, ProduceStreamRequest message) {
    var call = channel.newCall(LogGrpc.getProduceStreamMethod(), CallOptions.DEFAULT);
    call.start(
        new ClientCall.Listener<>() {
          @Override
          public void onReady() {
            while (call.isReady()) {
              call.sendMessage(message);
            }
          }
        },
        new Metadata());
  }

  private void start(CallerLimits limits) {
    cluster = new SecureCluster(1, limits);
    cluster.root.admin().createTopic(NewTopic.named("orders"));
    cluster.nodes.log("n1").produce(batch("orders", "paid").build());
    greedy = cluster.admit("greedy", onTopic(READ, "orders")).secret();
    modest =
        LogGrpc.newBlockingStub(
            cluster.channel("n1", cluster.admit("modest", onTopic(READ, "orders")).secret()));
    modest.fetch(READ_FIRST);
  }

  private LogGrpc.LogBlockingStub asGreedy() {
    return LogGrpc.newBlockingStub(cluster.channel("n1", greedy));
  }

  private void assertOverloaded(ThrowingCallable call, String limit) {
    ErrorDetail refusal = refusalOf(call);
    assertThat(refusal.getReason()).isEqualTo(REASON_OVERLOADED);
    assertThat(refusal.getOutcome()).isEqualTo(OUTCOME_NOT_WRITTEN);
    assertThat(refusal.getMessage()).contains(limit);
    assertThat(modest.fetch(READ_FIRST).getRecords(0).getValue().toStringUtf8()).isEqualTo("paid");
  }
}

package dev.lockstep.lab.limits;

import com.google.common.base.Suppliers;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.client.admin.NewTopic;
import io.grpc.CallOptions;
import io.grpc.MethodDescriptor.MethodType;
import java.time.Duration;
import java.util.function.Supplier;

/** A call without a deadline whose request never comes, at a node that stays up. */
final class CallDeadlineLimit implements Limit {
  /** A minute, and three times the default {@code request-timeout}. */
  private static final Duration DEADLINE = Duration.ofSeconds(90);

  private static final Duration SLACK = Duration.ofSeconds(5);

  private final LimitCluster cluster;
  private final Supplier<NumberedRecords> records;
  private final Supplier<OpenCall<?, ?>> call;

  CallDeadlineLimit(LimitCluster cluster) {
    this.cluster = cluster;
    records =
        Suppliers.memoize(
            () ->
                NumberedRecords.inNew(
                    cluster.client(), NewTopic.named("call-deadline").withReplicas(3), 100));
    // For a unary call, gRPC would hold the headers back until there is a request.
    var method = LogGrpc.getProduceMethod().toBuilder().setType(MethodType.BIDI_STREAMING).build();
    call =
        Suppliers.memoize(
            () ->
                OpenCall.start(
                    cluster.grpc.channelTo(LimitCluster.SURVIVOR), method, CallOptions.DEFAULT));
  }

  @Override
  public void reach() {
    call.get().read();
  }

  @Override
  public void write(int round) {
    records.get().append(1);
  }

  /** Time exceeds it, in {@link #verify}. */
  @Override
  public void exceed() {}

  @Override
  public void verify() {
    cluster.await("the call to end", call.get()::hasEnded);
    Duration lifetime = call.get().lifetime();
    Checks.expect(
        call.get().hasEndedWith("has no deadline")
            && lifetime.compareTo(DEADLINE) >= 0
            && lifetime.compareTo(DEADLINE.plus(SLACK)) < 0,
        "the node to end the call after 90 s, but it lasted " + lifetime);
    records.get().expectAllAt(LimitCluster.VICTIM);
  }
}

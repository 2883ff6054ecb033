package dev.lockstep.client.producer;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.ProduceResponse;
import dev.lockstep.client.errors.ConditionFailedException;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Outcome;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.errors.WriteException;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.ErrorTranslator;
import dev.lockstep.client.routing.NodeConnection;
import dev.lockstep.client.routing.SingleCall;
import dev.lockstep.client.routing.TopicRoutes;
import io.grpc.Deadline;
import java.time.Duration;
import java.util.OptionalLong;

/**
 * The attempts at one conditional append. They go one at a time and straight to the leader, because
 * each that goes unanswered turns a plain refusal into an unknown outcome.
 */
final class ConditionalAppend {
  private final ClusterClient cluster;
  private final TopicRoutes routes;
  private final ProduceRequest.Builder request;
  private final int partition;
  private final Duration timeout;
  private final Deadline deadline;
  private boolean inDoubt;
  private ErrorDetail lastRefusal = ErrorDetail.getDefaultInstance();

  ConditionalAppend(
      ClusterClient cluster, TopicRoutes routes, ProduceRequest.Builder request, Duration timeout) {
    this.cluster = cluster;
    this.routes = routes;
    this.request = request;
    this.partition = request.getPartition();
    this.timeout = timeout;
    this.deadline = Deadline.after(NANOSECONDS.convert(timeout), NANOSECONDS);
  }

  Acknowledgement run(EpochPool epochs) {
    try {
      request.setProducer(epochs.borrow());
      return new Acknowledgement(partition, retry(epochs).getBaseOffset());
    } catch (LockstepException e) {
      throw failureFrom(e);
    } finally {
      if (request.hasProducer()) {
        epochs.giveBack(request.getProducer());
      }
    }
  }

  private ProduceResponse retry(EpochPool epochs) {
    LockstepException last = null;
    do {
      if (routes.isDeleted()) {
        throw routes.deletion();
      }
      NodeConnection leader = routes.leader(partition);
      try {
        if (leader != null) {
          return attempt(leader);
        }
      } catch (LockstepException e) {
        last = e;
        // Under another id, a batch that may be stored already would not be recognised.
        if (e.reason() == Reason.PRODUCER_EXPIRED && !inDoubt) {
          request.setProducer(epochs.register());
        } else if (!ErrorTranslator.isTransient(e) && !(e.reason() == Reason.INTERNAL && inDoubt)) {
          throw e;
        }
      }
      cluster.pauseForRoutes(routes.name());
    } while (!deadline.isExpired());
    throw ErrorTranslator.timedOut(timeout, routes.explain(partition, last));
  }

  private ProduceResponse attempt(NodeConnection leader) {
    var call = new SingleCall<>(leader, LogGrpc.getProduceMethod(), request.build());
    try {
      return call.run(
          () -> {
            cluster.routes().requestRefresh(routes.name());
            return !deadline.isExpired() && leader.equals(routes.leader(partition));
          });
    } catch (LockstepException e) {
      inDoubt |= call.isInDoubt();
      lastRefusal = call.refusal().orElse(ErrorDetail.getDefaultInstance());
      routes.followHint(partition, lastRefusal);
      throw e;
    }
  }

  private WriteException failureFrom(LockstepException cause) {
    Outcome outcome = inDoubt ? Outcome.UNKNOWN : Outcome.NOT_WRITTEN;
    String message =
        "The batch %s to %s. %s"
            .formatted(
                inDoubt ? "may or may not have been written" : "was not written",
                new TopicPartition(routes.name(), partition),
                cause.getMessage());
    if (cause.reason() != Reason.CONDITION_FAILED) {
      return new WriteException(cause.reason(), outcome, message);
    }
    OptionalLong keyOffset =
        lastRefusal.hasKeyOffset()
            ? OptionalLong.of(lastRefusal.getKeyOffset())
            : OptionalLong.empty();
    return new ConditionFailedException(outcome, message, lastRefusal.getEndOffset(), keyOffset);
  }
}

package dev.lockstep.server.consensus.ratis;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Outcome.OUTCOME_UNKNOWN;
import static dev.lockstep.api.v1.Reason.REASON_NOT_ENOUGH_REPLICAS;
import static dev.lockstep.api.v1.Reason.REASON_NOT_LEADER;
import static dev.lockstep.api.v1.Reason.REASON_UPGRADE_NEEDED;

import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.util.List;

/** The ways in which a replica fails a request. */
final class ReplicaErrors {
  private ReplicaErrors() {}

  static ApiException notLeader() {
    return new ApiException(REASON_NOT_LEADER, "This node is not the leader.");
  }

  static ApiException notProposed() {
    return notLeader().withOutcome(OUTCOME_NOT_WRITTEN);
  }

  static ApiException deposed() {
    return new ApiException(
            REASON_NOT_LEADER,
            "This node lost its majority or its leadership before the write committed.")
        .withOutcome(OUTCOME_UNKNOWN);
  }

  static ApiException timedOut(Duration timeout, boolean logged) {
    return new ApiException(
            REASON_NOT_ENOUGH_REPLICAS,
            "No majority of replicas stored the write within " + timeout.toMillis() + " ms.")
        .withOutcome(logged ? OUTCOME_UNKNOWN : OUTCOME_NOT_WRITTEN);
  }

  static ApiException notOnEveryVoter(List<String> behind) {
    String missing =
        behind.isEmpty() ? "the leader changed" : String.join(", ", behind) + " did not";
    return new ApiException(
            REASON_NOT_ENOUGH_REPLICAS,
            "acks=all needs every replica to store the write. A majority did, but " + missing + ".")
        .withOutcome(OUTCOME_UNKNOWN);
  }

  static ApiException tooNew() {
    return new ApiException(
            REASON_UPGRADE_NEEDED,
            "A node runs a release that does not know this command. Upgrade or remove it: `cluster status` shows the versions.")
        .withOutcome(OUTCOME_NOT_WRITTEN);
  }
}

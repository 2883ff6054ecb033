package dev.lockstep.lab.limits;

import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_CALLER;

import dev.lockstep.api.v1.AccessGrpc;
import dev.lockstep.api.v1.AddRuleRequest;
import dev.lockstep.api.v1.CallerSummary;
import dev.lockstep.api.v1.ListCallersRequest;
import dev.lockstep.api.v1.ListCallersResponse;
import dev.lockstep.api.v1.RemoveRuleRequest;
import dev.lockstep.api.v1.ResourceKind;
import dev.lockstep.api.v1.Right;
import dev.lockstep.api.v1.Rule;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.Limits;
import java.util.List;

/** The rules of one caller, and the bytes of all. Nodes without TLS store them too. */
final class AccessLimits implements Limit {
  private static final String FULL = "full";
  private static final int RULES = Limits.MAX_RULES_PER_CALLER;
  private static final int BYTES = Limits.MAX_ACCESS_BYTES;

  /** An answer repeats all its caller's rules, so the long ones go to many. */
  private static final int CALLERS = 128;

  private final LimitCluster cluster;
  private ListCallersResponse stored = ListCallersResponse.getDefaultInstance();

  AccessLimits(LimitCluster cluster) {
    this.cluster = cluster;
  }

  @Override
  public void reach() {
    Parallel.forEach(RULES, number -> add(grant(FULL, "g" + number)));
    Parallel.forEach(
        BYTES / Coordination.MAX_NAME_LENGTH,
        number ->
            fits(
                grant(
                    "c" + number % CALLERS,
                    Sizes.name("g" + number, Coordination.MAX_NAME_LENGTH))));
    int further = 0;
    while (fits(grant("c0", "g" + further))) {
      further++;
    }
    stored = list();
    // The list leaves out the callers' numbers, and has their lengths instead.
    Checks.expect(
        Math.abs(stored.getSerializedSize() - BYTES) < 8 * CALLERS,
        "rules of " + BYTES + " bytes, but found " + stored.getSerializedSize());
  }

  private boolean fits(AddRuleRequest grant) {
    return cluster.grpc.succeedsUnless(REASON_TOO_LARGE, AccessGrpc.getAddRuleMethod(), grant);
  }

  /** The last rule of the full caller goes and comes back. */
  @Override
  public void write(int round) {
    CallerSummary full = lastOf(stored.getCallersList());
    Rule last = lastOf(full.getRulesList());
    var removal = RemoveRuleRequest.newBuilder().setCaller(FULL).setRule(last).build();
    // After a lost answer, the retry finds no such rule.
    var unused =
        cluster.grpc.succeedsUnless(
            REASON_UNKNOWN_CALLER, AccessGrpc.getRemoveRuleMethod(), removal);
    Checks.expectCount(
        lastOf(list().getCallersList()).getRulesCount(), RULES - 1, "rules after a removal");
    add(grant(FULL, last.getName()));
  }

  private static <T> T lastOf(List<T> list) {
    return list.get(list.size() - 1);
  }

  @Override
  public void exceed() {
    cluster.grpc.expectRefusal(
        AccessGrpc.getAddRuleMethod(), grant(FULL, "further"), REASON_TOO_LARGE, RULES);
    cluster.grpc.expectRefusal(
        AccessGrpc.getAddRuleMethod(), grant("c0", "further"), REASON_TOO_LARGE, BYTES);
  }

  @Override
  public void verify() {
    Checks.expect(list().equals(stored), "the rules that were stored");
  }

  private void add(AddRuleRequest grant) {
    cluster.grpc.call(AccessGrpc.getAddRuleMethod(), grant);
  }

  private ListCallersResponse list() {
    return cluster.grpc.call(
        AccessGrpc.getListCallersMethod(), ListCallersRequest.getDefaultInstance());
  }

  private static AddRuleRequest grant(String caller, String group) {
    return AddRuleRequest.newBuilder()
        .setCaller(caller)
        .setRule(
            Rule.newBuilder()
                .setRight(Right.RIGHT_READ)
                .setKind(ResourceKind.RESOURCE_KIND_GROUP)
                .setName(group))
        .build();
  }
}

package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Outcome.OUTCOME_UNKNOWN;
import static dev.lockstep.api.v1.Reason.REASON_NODE_UNAVAILABLE;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_CALLER;
import static dev.lockstep.api.v1.Right.RIGHT_ADMIN;
import static java.util.stream.Collectors.joining;

import com.google.protobuf.Message;
import dev.lockstep.api.v1.AddRuleRequest;
import dev.lockstep.api.v1.AddRuleResponse;
import dev.lockstep.api.v1.CallerSummary;
import dev.lockstep.api.v1.CreateTokenRequest;
import dev.lockstep.api.v1.CreateTokenResponse;
import dev.lockstep.api.v1.ListCallersResponse;
import dev.lockstep.api.v1.RemoveCallerRequest;
import dev.lockstep.api.v1.RemoveCallerResponse;
import dev.lockstep.api.v1.RemoveRuleRequest;
import dev.lockstep.api.v1.RemoveRuleResponse;
import dev.lockstep.api.v1.RevokeTokenRequest;
import dev.lockstep.api.v1.RevokeTokenResponse;
import dev.lockstep.api.v1.RotateTokenRequest;
import dev.lockstep.api.v1.RotateTokenResponse;
import dev.lockstep.api.v1.SetQuotaRequest;
import dev.lockstep.api.v1.SetQuotaResponse;
import dev.lockstep.internal.state.CallerRecord;
import dev.lockstep.internal.state.ChangeAccess;
import dev.lockstep.internal.state.TokenRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.server.security.audit.Change;
import dev.lockstep.statemachine.access.AccessList;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.wire.ApiException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;

/** Access rules, tokens and quotas. */
public record AccessApi(Dispatcher calls, Router router, Cluster cluster) {
  public CompletableFuture<AddRuleResponse> addRule(
      Session session, AddRuleRequest request, Relay<AddRuleResponse> relay) {
    return change(
        session,
        request,
        relay,
        () -> changes().addRule(request),
        after -> AddRuleResponse.newBuilder().setCaller(after).build());
  }

  public CompletableFuture<RemoveRuleResponse> removeRule(
      Session session, RemoveRuleRequest request, Relay<RemoveRuleResponse> relay) {
    return change(
        session,
        request,
        relay,
        () -> changes().removeRule(request),
        after -> RemoveRuleResponse.newBuilder().setCaller(after).build());
  }

  public CompletableFuture<CreateTokenResponse> createToken(
      Session session, CreateTokenRequest request, Relay<CreateTokenResponse> relay) {
    return calls.write(
        session,
        Permission.onCluster(RIGHT_ADMIN),
        session.audited(
            Change.of(request),
            created -> "Token " + created.getId(),
            () -> {
              String token = AccessChanges.newToken(request.getIdPrefix());
              return atController(
                  relay, changes().addToken(request, token), after -> newest(after, token));
            }));
  }

  public CompletableFuture<RotateTokenResponse> rotateToken(
      Session session, RotateTokenRequest request, Relay<RotateTokenResponse> relay) {
    return calls.write(
        session,
        Permission.onCluster(RIGHT_ADMIN),
        session.audited(
            Change.of(request),
            rotated ->
                "Token %s of %s"
                    .formatted(rotated.getCreated().getId(), rotated.getCaller().getName()),
            () -> {
              String token = AccessChanges.newToken(request.getIdPrefix());
              return atController(
                  relay,
                  changes().rotateToken(request, token),
                  after ->
                      RotateTokenResponse.newBuilder()
                          .setCreated(newest(after, token))
                          .setCaller(after)
                          .build());
            }));
  }

  private static CreateTokenResponse newest(CallerSummary caller, String secret) {
    CallerSummary.Token token = caller.getTokens(caller.getTokensCount() - 1);
    return CreateTokenResponse.newBuilder()
        .setId(token.getId())
        .setToken(secret)
        .setExpiresAtMs(token.getExpiresAtMs())
        .build();
  }

  public CompletableFuture<RevokeTokenResponse> revokeToken(
      Session session, RevokeTokenRequest request, Relay<RevokeTokenResponse> relay) {
    return calls.write(
        session,
        Permission.onCluster(RIGHT_ADMIN),
        session.audited(
            Change.of(request),
            revoked -> "It was a token of " + revoked.getCaller().getName(),
            () ->
                atController(
                    relay,
                    ChangeAccess.newBuilder()
                        .setRevokeToken(AccessChanges.checkedId(request.getId())),
                    after -> RevokeTokenResponse.newBuilder().setCaller(after).build())));
  }

  public CompletableFuture<SetQuotaResponse> setQuota(
      Session session, SetQuotaRequest request, Relay<SetQuotaResponse> relay) {
    return change(
        session,
        request,
        relay,
        () -> changes().setQuota(request),
        after -> SetQuotaResponse.newBuilder().setCaller(after).build());
  }

  /** Fails where {@link #setQuota} would refuse the request, and changes nothing. */
  public CompletableFuture<Void> checkQuota(Session session, SetQuotaRequest request) {
    return calls.read(
        session,
        Permission.onCluster(RIGHT_ADMIN),
        () ->
            CompletableFuture.completedFuture(changes().setQuota(request)).thenAccept(valid -> {}));
  }

  public CompletableFuture<RemoveCallerResponse> removeCaller(
      Session session, RemoveCallerRequest request, Relay<RemoveCallerResponse> relay) {
    return change(
        session,
        request,
        relay,
        () -> changes().about(request.getCaller()).setRemoveCaller(true),
        last -> RemoveCallerResponse.getDefaultInstance());
  }

  public CompletableFuture<ListCallersResponse> listCallers(Session session) {
    return calls.read(
        session,
        Permission.onCluster(RIGHT_ADMIN),
        () -> cluster.metadataCache().asCurrentAsPossible().thenApply(current -> list()));
  }

  /** Fails where {@link #listCallers} could be outdated, and leave out a rule that is to go. */
  public CompletableFuture<ListCallersResponse> listCallersToRevoke(Session session) {
    return calls.read(
        session,
        Permission.onCluster(RIGHT_ADMIN),
        () -> cluster.metadataCache().catchUp().thenApply(caughtUp -> list()));
  }

  private ListCallersResponse list() {
    AccessList access =
        cluster
            .metadataCache()
            .access()
            .orElseThrow(
                () ->
                    new ApiException(
                        REASON_NODE_UNAVAILABLE, "This node is repairing its metadata."));
    return ListCallersResponse.newBuilder()
        .addAllCallers(access.callers().values().stream().map(AccessApi::summarize).toList())
        .build();
  }

  private <R> CompletableFuture<R> change(
      Session session,
      Message request,
      Relay<R> relay,
      Supplier<ChangeAccess.Builder> change,
      Function<CallerSummary, R> response) {
    return calls.change(
        session,
        Permission.onCluster(RIGHT_ADMIN),
        request,
        () -> atController(relay, change.get(), response));
  }

  private <R> CompletableFuture<R> atController(
      Relay<R> relay, ChangeAccess.Builder change, Function<CallerSummary, R> response) {
    return router.atController(
        relay,
        () ->
            onceEnforced(change, cluster.controller().changeAccess(change))
                .thenApply(after -> response.apply(summarize(after))));
  }

  /**
   * A refusal waits as well: to a retry, "no such token" says that the first attempt has worked.
   */
  private <R> CompletableFuture<R> onceEnforced(
      ChangeAccess.Builder change, CompletableFuture<R> outcome) {
    if (!change.hasRemoveRule() && !change.hasRevokeToken() && !change.hasRemoveCaller()) {
      return outcome;
    }
    return outcome
        .handle(
            (answer, failure) ->
                failure == null
                    || (Futures.cause(failure) instanceof ApiException refusal
                        && refusal.reason() == REASON_UNKNOWN_CALLER))
        .thenCompose(gone -> gone ? checkAllEnforce().thenCompose(enforced -> outcome) : outcome);
  }

  private CompletableFuture<Void> checkAllEnforce() {
    return cluster
        .leaderClient()
        .readIndex(cluster.metadataCache())
        .thenCompose(cluster.reports()::behindMetadata)
        .thenAccept(
            behind -> {
              if (!behind.isEmpty()) {
                throw new ApiException(
                    REASON_NODE_UNAVAILABLE,
                    "The change is stored, but these nodes are slow and do not enforce it yet: %s. Retry, or stop them."
                        .formatted(behind.stream().map(MemberIds::nameOf).collect(joining(", "))));
              }
            })
        .exceptionally(
            failure -> {
              throw ApiErrors.of(failure).withOutcome(OUTCOME_UNKNOWN);
            });
  }

  private AccessChanges changes() {
    return new AccessChanges(cluster.routing());
  }

  private static CallerSummary summarize(CallerRecord caller) {
    CallerSummary.Builder summary =
        CallerSummary.newBuilder()
            .setName(caller.getName())
            .addAllRules(caller.getRulesList())
            .addAllQuotas(caller.getQuotasList());
    for (TokenRecord token : caller.getTokensList()) {
      summary
          .addTokensBuilder()
          .setId(token.getId())
          .setCreatedAtMs(token.getCreatedAtMs())
          .setExpiresAtMs(token.getExpiresAtMs());
    }
    return summary.build();
  }
}

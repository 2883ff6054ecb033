package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Outcome.OUTCOME_UNKNOWN;
import static dev.lockstep.api.v1.Reason.REASON_NODE_UNAVAILABLE;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_CALLER;
import static dev.lockstep.api.v1.Reason.REASON_UPGRADE_NEEDED;
import static dev.lockstep.api.v1.Right.RIGHT_ADMIN;
import static dev.lockstep.api.v1.Right.RIGHT_CREATE;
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
import dev.lockstep.api.v1.Rule;
import dev.lockstep.internal.state.CallerRecord;
import dev.lockstep.internal.state.ChangeAccess;
import dev.lockstep.internal.state.TokenRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.security.AccessRules;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.server.security.Tokens;
import dev.lockstep.server.security.audit.Change;
import dev.lockstep.statemachine.access.AccessList;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.wire.ApiException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Access rules and tokens. The controller logs each change, and who made it. */
public record AccessApi(Dispatcher calls, Router router, Cluster cluster) {
  private static final Logger LOG = LoggerFactory.getLogger(AccessApi.class);
  private static final Pattern TOKEN_ID = Pattern.compile("[0-9a-f]{16}");
  private static final Pattern ID_PREFIX = Pattern.compile("([0-9a-f]{8})?");

  public CompletableFuture<AddRuleResponse> addRule(
      Session session, AddRuleRequest request, Relay<AddRuleResponse> relay) {
    return change(
        session,
        request,
        relay,
        () -> about(request.getCaller()).setAddRule(storable(request.getRule())),
        after -> AddRuleResponse.newBuilder().setCaller(after).build());
  }

  public CompletableFuture<RemoveRuleResponse> removeRule(
      Session session, RemoveRuleRequest request, Relay<RemoveRuleResponse> relay) {
    return change(
        session,
        request,
        relay,
        () -> about(request.getCaller()).setRemoveRule(storable(request.getRule())),
        after -> RemoveRuleResponse.newBuilder().setCaller(after).build());
  }

  /** Checked before it is forwarded too: an earlier release would only call the right invalid. */
  private Rule storable(Rule asked) {
    Rule rule = AccessRules.checked(asked);
    if (rule.getRight() == RIGHT_CREATE && !cluster.routing().allKnow(CommandLevels.V3)) {
      throw new ApiException(
          REASON_UPGRADE_NEEDED,
          "A node runs a release that does not know the right create. Upgrade or remove it: `cluster status` shows the versions.");
    }
    return rule;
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
              if (!ID_PREFIX.matcher(request.getIdPrefix()).matches()) {
                throw ApiErrors.invalid("id_prefix is 8 digits of lower-case hex, or empty.");
              }
              String token = Tokens.create(request.getIdPrefix());
              TokenRecord stored = Tokens.recordOf(token);
              var response = CreateTokenResponse.newBuilder().setId(stored.getId()).setToken(token);
              return atController(
                  session,
                  relay,
                  about(request.getCaller()).setAddToken(stored),
                  after -> response.build());
            }));
  }

  public CompletableFuture<RevokeTokenResponse> revokeToken(
      Session session, RevokeTokenRequest request, Relay<RevokeTokenResponse> relay) {
    return change(
        session,
        request,
        relay,
        () -> {
          // It is not quoted, since it may well be the token itself.
          if (!TOKEN_ID.matcher(request.getId()).matches()) {
            throw ApiErrors.invalid(
                "A token's id is the 16 characters between its two underscores.");
          }
          return ChangeAccess.newBuilder().setRevokeToken(request.getId());
        },
        after -> RevokeTokenResponse.newBuilder().setCaller(after).build());
  }

  public CompletableFuture<RemoveCallerResponse> removeCaller(
      Session session, RemoveCallerRequest request, Relay<RemoveCallerResponse> relay) {
    return change(
        session,
        request,
        relay,
        () -> about(request.getCaller()).setRemoveCaller(true),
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
        () -> atController(session, relay, change.get(), response));
  }

  private <R> CompletableFuture<R> atController(
      Session session,
      Relay<R> relay,
      ChangeAccess.Builder change,
      Function<CallerSummary, R> response) {
    return router.atController(
        relay,
        () -> onceEnforced(change, store(change, session.caller().name())).thenApply(response));
  }

  private CompletableFuture<CallerSummary> store(ChangeAccess.Builder change, String author) {
    return cluster
        .controller()
        .changeAccess(change)
        .thenApply(
            after -> {
              LOG.info("Caller {} {} {}", author, describe(change), after.getName());
              return summarize(after);
            });
  }

  /**
   * A refusal waits as well: to a retry, "no such token" says that the first attempt has worked.
   */
  private <R> CompletableFuture<R> onceEnforced(
      ChangeAccess.Builder change, CompletableFuture<R> outcome) {
    if (change.hasAddRule() || change.hasAddToken()) {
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

  private static String describe(ChangeAccess.Builder change) {
    return switch (change.getKindCase()) {
      case ADD_RULE -> "granted " + AccessRules.describe(change.getAddRule()) + " to";
      case REMOVE_RULE -> "revoked " + AccessRules.describe(change.getRemoveRule()) + " from";
      case ADD_TOKEN -> "created the token " + change.getAddToken().getId() + " for";
      case REVOKE_TOKEN -> "revoked the token " + change.getRevokeToken() + " of";
      case REMOVE_CALLER, KIND_NOT_SET -> "removed";
    };
  }

  private static ChangeAccess.Builder about(String caller) {
    return ChangeAccess.newBuilder().setCaller(AccessRules.checkedCaller(caller));
  }

  private static CallerSummary summarize(CallerRecord caller) {
    CallerSummary.Builder summary =
        CallerSummary.newBuilder().setName(caller.getName()).addAllRules(caller.getRulesList());
    for (TokenRecord token : caller.getTokensList()) {
      summary.addTokensBuilder().setId(token.getId()).setCreatedAtMs(token.getCreatedAtMs());
    }
    return summary.build();
  }
}

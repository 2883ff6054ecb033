package dev.lockstep.server.listener.grpc;

import static dev.lockstep.api.v1.Outcome.OUTCOME_NOT_WRITTEN;
import static dev.lockstep.api.v1.Outcome.OUTCOME_UNKNOWN;
import static dev.lockstep.api.v1.Reason.REASON_NODE_UNAVAILABLE;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_CALLER;
import static java.util.stream.Collectors.joining;

import dev.lockstep.api.v1.AccessGrpc;
import dev.lockstep.api.v1.AddRuleRequest;
import dev.lockstep.api.v1.AddRuleResponse;
import dev.lockstep.api.v1.CallerSummary;
import dev.lockstep.api.v1.CreateTokenRequest;
import dev.lockstep.api.v1.CreateTokenResponse;
import dev.lockstep.api.v1.ListCallersRequest;
import dev.lockstep.api.v1.ListCallersResponse;
import dev.lockstep.api.v1.RemoveCallerRequest;
import dev.lockstep.api.v1.RemoveCallerResponse;
import dev.lockstep.api.v1.RemoveRuleRequest;
import dev.lockstep.api.v1.RemoveRuleResponse;
import dev.lockstep.api.v1.RevokeTokenRequest;
import dev.lockstep.api.v1.RevokeTokenResponse;
import dev.lockstep.internal.state.CallerRecord;
import dev.lockstep.internal.state.ChangeAccess;
import dev.lockstep.internal.state.TokenRecord;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.listener.grpc.Forwarder.Call;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.security.AccessRules;
import dev.lockstep.server.security.Tokens;
import dev.lockstep.statemachine.access.AccessList;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.wire.ApiException;
import io.grpc.stub.StreamObserver;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The {@code lockstep.v1.Access} service. The controller logs each change, and who made it. */
final class AccessService extends AccessGrpc.AccessImplBase {
  private static final Logger LOG = LoggerFactory.getLogger(AccessService.class);
  private static final Pattern TOKEN_ID = Pattern.compile("[0-9a-f]{16}");
  private static final Pattern ID_PREFIX = Pattern.compile("([0-9a-f]{8})?");

  private final Cluster cluster;
  private final Forwarder forwarder;

  AccessService(Cluster cluster, Forwarder forwarder) {
    this.cluster = cluster;
    this.forwarder = forwarder;
  }

  @Override
  public void addRule(AddRuleRequest request, StreamObserver<AddRuleResponse> caller) {
    change(
        Call.write(AccessGrpc.getAddRuleMethod(), request),
        caller,
        () -> about(request.getCaller()).setAddRule(AccessRules.checked(request.getRule())),
        after -> AddRuleResponse.newBuilder().setCaller(after).build());
  }

  @Override
  public void removeRule(RemoveRuleRequest request, StreamObserver<RemoveRuleResponse> caller) {
    change(
        Call.write(AccessGrpc.getRemoveRuleMethod(), request),
        caller,
        () -> about(request.getCaller()).setRemoveRule(AccessRules.checked(request.getRule())),
        after -> RemoveRuleResponse.newBuilder().setCaller(after).build());
  }

  @Override
  public void createToken(CreateTokenRequest request, StreamObserver<CreateTokenResponse> caller) {
    if (!ID_PREFIX.matcher(request.getIdPrefix()).matches()) {
      caller.onError(
          Errors.invalid("id_prefix is 8 digits of lower-case hex, or empty.")
              .withOutcome(OUTCOME_NOT_WRITTEN)
              .toGrpc());
      return;
    }
    String token = Tokens.create(request.getIdPrefix());
    TokenRecord stored = Tokens.recordOf(token);
    change(
        Call.write(AccessGrpc.getCreateTokenMethod(), request),
        caller,
        () -> about(request.getCaller()).setAddToken(stored),
        after -> CreateTokenResponse.newBuilder().setId(stored.getId()).setToken(token).build());
  }

  @Override
  public void revokeToken(RevokeTokenRequest request, StreamObserver<RevokeTokenResponse> caller) {
    change(
        Call.write(AccessGrpc.getRevokeTokenMethod(), request),
        caller,
        () -> {
          // It is not quoted, since it may well be the token itself.
          if (!TOKEN_ID.matcher(request.getId()).matches()) {
            throw Errors.invalid("A token's id is the 16 characters between its two underscores.");
          }
          return ChangeAccess.newBuilder().setRevokeToken(request.getId());
        },
        after -> RevokeTokenResponse.newBuilder().setCaller(after).build());
  }

  @Override
  public void removeCaller(
      RemoveCallerRequest request, StreamObserver<RemoveCallerResponse> caller) {
    change(
        Call.write(AccessGrpc.getRemoveCallerMethod(), request),
        caller,
        () -> about(request.getCaller()).setRemoveCaller(true),
        last -> RemoveCallerResponse.getDefaultInstance());
  }

  @Override
  public void listCallers(ListCallersRequest request, StreamObserver<ListCallersResponse> caller) {
    Replies.toRead(
        caller, () -> cluster.metadataCache().asCurrentAsPossible().thenApply(current -> list()));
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
        .addAllCallers(access.callers().values().stream().map(AccessService::summarize).toList())
        .build();
  }

  private <Q, A> void change(
      Call<Q, A> call,
      StreamObserver<A> caller,
      Supplier<ChangeAccess.Builder> plan,
      Function<CallerSummary, A> response) {
    Replies.toWrite(
        caller,
        () -> {
          ChangeAccess.Builder change = plan.get();
          return forwarder.atLeader(
              cluster.metadataCache(),
              call,
              () -> onceObeyed(change, store(change, call.caller().name())).thenApply(response));
        });
  }

  private CompletableFuture<CallerSummary> store(ChangeAccess.Builder change, String author) {
    return cluster
        .controller()
        .changeAccess(change)
        .thenApply(
            after -> {
              LOG.info("Caller {} {} {}", author, deedOf(change), after.getName());
              return summarize(after);
            });
  }

  /**
   * A refusal waits as well: to a retry, "no such token" says that the first attempt has worked.
   */
  private <A> CompletableFuture<A> onceObeyed(
      ChangeAccess.Builder change, CompletableFuture<A> outcome) {
    if (change.hasAddRule() || change.hasAddToken()) {
      return outcome;
    }
    return outcome
        .handle(
            (answer, failure) ->
                failure == null
                    || (Futures.cause(failure) instanceof ApiException refusal
                        && refusal.reason() == REASON_UNKNOWN_CALLER))
        .thenCompose(gone -> gone ? checkAllObey().thenCompose(obeyed -> outcome) : outcome);
  }

  private CompletableFuture<Void> checkAllObey() {
    return cluster
        .routing()
        .readIndex(cluster.metadataCache())
        .thenCompose(cluster.reports()::behindMetadata)
        .thenAccept(
            behind -> {
              if (!behind.isEmpty()) {
                throw new ApiException(
                    REASON_NODE_UNAVAILABLE,
                    "The change is stored, but these nodes are slow and do not obey it yet: %s. Retry, or stop them."
                        .formatted(behind.stream().map(MemberIds::nameOf).collect(joining(", "))));
              }
            })
        .exceptionally(
            failure -> {
              throw Errors.ofRead(failure).withOutcome(OUTCOME_UNKNOWN);
            });
  }

  private static String deedOf(ChangeAccess.Builder change) {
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

package dev.lockstep.client.admin;

import dev.lockstep.api.v1.AccessGrpc;
import dev.lockstep.api.v1.AddRuleRequest;
import dev.lockstep.api.v1.CallerSummary;
import dev.lockstep.api.v1.CreateTokenRequest;
import dev.lockstep.api.v1.CreateTokenResponse;
import dev.lockstep.api.v1.ListCallersRequest;
import dev.lockstep.api.v1.RemoveCallerRequest;
import dev.lockstep.api.v1.RemoveRuleRequest;
import dev.lockstep.api.v1.ResourceKind;
import dev.lockstep.api.v1.RevokeTokenRequest;
import dev.lockstep.api.v1.Right;
import dev.lockstep.api.v1.Rule;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.routing.Cluster;
import io.grpc.MethodDescriptor;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

record RemoteAccessAdmin(Cluster cluster) implements AccessAdmin {
  private static final Duration PATIENCE = Duration.ofSeconds(5);
  private static final String RIGHT = "RIGHT_";
  private static final String KIND = "RESOURCE_KIND_";

  @Override
  public Caller grant(String caller, AccessRule rule) {
    var request = AddRuleRequest.newBuilder().setCaller(caller).setRule(toWire(rule));
    return caller(ask(AccessGrpc.getAddRuleMethod(), request.build()).getCaller());
  }

  @Override
  public Caller revoke(String caller, AccessRule rule) {
    var request = RemoveRuleRequest.newBuilder().setCaller(caller).setRule(toWire(rule));
    return caller(ask(AccessGrpc.getRemoveRuleMethod(), request.build()).getCaller());
  }

  @Override
  public NewToken createToken(String caller) {
    CreateTokenResponse created =
        ask(
            AccessGrpc.getCreateTokenMethod(),
            CreateTokenRequest.newBuilder().setCaller(caller).build());
    return new NewToken(created.getId(), created.getToken());
  }

  @Override
  public Caller revokeToken(String id) {
    return caller(
        ask(AccessGrpc.getRevokeTokenMethod(), RevokeTokenRequest.newBuilder().setId(id).build())
            .getCaller());
  }

  @Override
  public void remove(String caller) {
    ask(
        AccessGrpc.getRemoveCallerMethod(),
        RemoveCallerRequest.newBuilder().setCaller(caller).build());
  }

  @Override
  public List<Caller> list() {
    return ask(AccessGrpc.getListCallersMethod(), ListCallersRequest.getDefaultInstance())
        .getCallersList()
        .stream()
        .map(RemoteAccessAdmin::caller)
        .toList();
  }

  private static Rule toWire(AccessRule rule) {
    return Rule.newBuilder()
        .setRight(Right.valueOf(RIGHT + rule.right()))
        .setKind(ResourceKind.valueOf(KIND + rule.kind()))
        .setName(rule.name())
        .setPrefix(rule.prefix())
        .build();
  }

  private static AccessRule rule(Rule wire) {
    // Left out of a list, it would be a right that nobody knows of.
    if (wire.getRight() == Right.UNRECOGNIZED || wire.getKind() == ResourceKind.UNRECOGNIZED) {
      throw new LockstepException(
          Reason.UPGRADE_NEEDED, "A rule is of a kind that this client does not know. Upgrade it.");
    }
    return new AccessRule(
        AccessRule.Right.valueOf(wire.getRight().name().substring(RIGHT.length())),
        AccessRule.Kind.valueOf(wire.getKind().name().substring(KIND.length())),
        wire.getName(),
        wire.getPrefix());
  }

  private static Caller caller(CallerSummary wire) {
    return new Caller(
        wire.getName(),
        wire.getRulesList().stream().map(RemoteAccessAdmin::rule).toList(),
        wire.getTokensList().stream()
            .map(token -> new Token(token.getId(), Instant.ofEpochMilli(token.getCreatedAtMs())))
            .toList());
  }

  private <Q, A> A ask(MethodDescriptor<Q, A> method, Q request) {
    return cluster.askLiveNode(method, request, PATIENCE).await();
  }
}

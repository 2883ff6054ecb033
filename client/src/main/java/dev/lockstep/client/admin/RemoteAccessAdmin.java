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
import dev.lockstep.client.routing.ClusterClient;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;
import java.util.function.Supplier;

record RemoteAccessAdmin(ClusterClient cluster) implements AccessAdmin {
  private static final String RIGHT = "RIGHT_";
  private static final String KIND = "RESOURCE_KIND_";

  @Override
  public Caller grant(String caller, AccessRule rule) {
    var request = AddRuleRequest.newBuilder().setCaller(caller).setRule(toWire(rule));
    return caller(cluster.call(AccessGrpc.getAddRuleMethod(), request.build()).getCaller());
  }

  @Override
  public Caller revoke(String caller, AccessRule rule) {
    var request = RemoveRuleRequest.newBuilder().setCaller(caller).setRule(toWire(rule));
    return removeAccess(
        summary ->
            summary.getName().equals(caller) && summary.getRulesList().contains(toWire(rule)),
        () -> cluster.call(AccessGrpc.getRemoveRuleMethod(), request.build()).getCaller());
  }

  @Override
  public NewToken createToken(String caller) {
    String prefix = HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextInt());
    var request = CreateTokenRequest.newBuilder().setCaller(caller).setIdPrefix(prefix).build();
    var call = cluster.askLiveNode(AccessGrpc.getCreateTokenMethod(), request);
    CreateTokenResponse created = call.await();
    if (call.wasRepeated()) {
      // Other attempts may have made tokens too, whose secrets nobody has.
      find(summary -> summary.getName().equals(caller)).stream()
          .flatMap(summary -> summary.getTokensList().stream())
          .map(CallerSummary.Token::getId)
          .filter(id -> id.startsWith(prefix) && !id.equals(created.getId()))
          .forEach(this::revokeToken);
    }
    return new NewToken(created.getId(), created.getToken());
  }

  @Override
  public Caller revokeToken(String id) {
    var request = RevokeTokenRequest.newBuilder().setId(id).build();
    return removeAccess(
        summary -> summary.getTokensList().stream().anyMatch(token -> token.getId().equals(id)),
        () -> cluster.call(AccessGrpc.getRevokeTokenMethod(), request).getCaller());
  }

  @Override
  public void remove(String caller) {
    var request = RemoveCallerRequest.newBuilder().setCaller(caller).build();
    removeAccess(
        summary -> summary.getName().equals(caller),
        () -> {
          cluster.call(AccessGrpc.getRemoveCallerMethod(), request);
          return CallerSummary.getDefaultInstance();
        });
  }

  /** A retry finds nothing to take away, which is a success if it was there at the start. */
  private Caller removeAccess(Predicate<CallerSummary> matches, Supplier<CallerSummary> change) {
    Optional<String> name = find(matches).map(CallerSummary::getName);
    try {
      return caller(change.get());
    } catch (LockstepException e) {
      if (e.reason() != Reason.UNKNOWN_CALLER || name.isEmpty()) {
        throw e;
      }
      return find(after -> after.getName().equals(name.get()))
          .map(RemoteAccessAdmin::caller)
          .orElseGet(() -> new Caller(name.get(), List.of(), List.of()));
    }
  }

  @Override
  public List<Caller> list() {
    return summaries().stream().map(RemoteAccessAdmin::caller).toList();
  }

  private Optional<CallerSummary> find(Predicate<CallerSummary> wanted) {
    return summaries().stream().filter(wanted).findFirst();
  }

  private List<CallerSummary> summaries() {
    var request = ListCallersRequest.getDefaultInstance();
    return cluster.call(AccessGrpc.getListCallersMethod(), request).getCallersList();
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
}

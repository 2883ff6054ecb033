package dev.lockstep.client.admin;

import static com.google.common.base.Preconditions.checkArgument;
import static dev.lockstep.api.v1.Traffic.TRAFFIC_FETCH;
import static dev.lockstep.api.v1.Traffic.TRAFFIC_PRODUCE;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.common.collect.ImmutableBiMap;
import dev.lockstep.api.v1.AccessGrpc;
import dev.lockstep.api.v1.AddRuleRequest;
import dev.lockstep.api.v1.CallerSummary;
import dev.lockstep.api.v1.CreateTokenRequest;
import dev.lockstep.api.v1.CreateTokenResponse;
import dev.lockstep.api.v1.ListCallersRequest;
import dev.lockstep.api.v1.RateQuota;
import dev.lockstep.api.v1.RemoveCallerRequest;
import dev.lockstep.api.v1.RemoveRuleRequest;
import dev.lockstep.api.v1.ResourceKind;
import dev.lockstep.api.v1.RevokeTokenRequest;
import dev.lockstep.api.v1.Right;
import dev.lockstep.api.v1.RotateTokenRequest;
import dev.lockstep.api.v1.RotateTokenResponse;
import dev.lockstep.api.v1.Rule;
import dev.lockstep.api.v1.SetQuotaRequest;
import dev.lockstep.api.v1.Traffic;
import dev.lockstep.client.admin.AccessAdmin.Caller;
import dev.lockstep.client.admin.AccessAdmin.NewToken;
import dev.lockstep.client.admin.AccessAdmin.Rotation;
import dev.lockstep.client.admin.AccessAdmin.Token;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.routing.ClusterClient;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;

record RemoteAccessAdmin(ClusterClient cluster) implements AccessAdmin {
  private static final String RIGHT = "RIGHT_";
  private static final String KIND = "RESOURCE_KIND_";
  private static final ImmutableBiMap<Traffic, dev.lockstep.api.v1.Traffic> TRAFFIC =
      ImmutableBiMap.of(Traffic.PRODUCE, TRAFFIC_PRODUCE, Traffic.FETCH, TRAFFIC_FETCH);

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
    return create(CreateTokenRequest.newBuilder().setCaller(caller));
  }

  @Override
  public NewToken createToken(String caller, Duration lifetime) {
    NewToken token =
        create(
            CreateTokenRequest.newBuilder().setCaller(caller).setExpiresInMs(millisOf(lifetime)));
    if (token.expires().isEmpty()) {
      revokeToken(token.id());
      throw new LockstepException(
          Reason.UPGRADE_NEEDED,
          "A node runs a release that does not know tokens that expire. Upgrade it first.");
    }
    return token;
  }

  private NewToken create(CreateTokenRequest.Builder request) {
    String prefix = randomPrefix();
    var call =
        cluster.askLiveNode(AccessGrpc.getCreateTokenMethod(), request.setIdPrefix(prefix).build());
    CreateTokenResponse created = call.await();
    return onlyOne(request.getCaller(), prefix, created, call.wasRepeated());
  }

  @Override
  public Rotation rotateToken(String id, Duration grace) {
    return rotate(id, grace, 0);
  }

  @Override
  public Rotation rotateToken(String id, Duration grace, Duration lifetime) {
    return rotate(id, grace, millisOf(lifetime));
  }

  private Rotation rotate(String id, Duration grace, long lifetimeMs) {
    var request =
        RotateTokenRequest.newBuilder()
            .setId(id)
            .setGraceMs(MILLISECONDS.convert(grace))
            .setExpiresInMs(lifetimeMs)
            .setIdPrefix(randomPrefix())
            .build();
    var call = cluster.askLiveNode(AccessGrpc.getRotateTokenMethod(), request);
    RotateTokenResponse rotated = call.await();
    Caller caller = caller(rotated.getCaller());
    return new Rotation(
        caller.name(),
        onlyOne(caller.name(), request.getIdPrefix(), rotated.getCreated(), call.wasRepeated()),
        caller.tokens().stream()
            .filter(token -> token.id().equals(id))
            .findAny()
            .flatMap(Token::expires)
            // It has expired, and been dropped.
            .orElseGet(() -> caller.tokens().get(caller.tokens().size() - 1).created()));
  }

  /** On the wire, 0 is a token that never expires. */
  private static long millisOf(Duration lifetime) {
    checkArgument(lifetime.toSeconds() >= 1, "A token's lifetime is at least a second.");
    return MILLISECONDS.convert(lifetime);
  }

  private static String randomPrefix() {
    return HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextInt());
  }

  /** Other attempts may have made tokens too, whose secrets nobody has. */
  private NewToken onlyOne(
      String caller, String prefix, CreateTokenResponse created, boolean repeated) {
    if (repeated) {
      find(summary -> summary.getName().equals(caller)).stream()
          .flatMap(summary -> summary.getTokensList().stream())
          .map(CallerSummary.Token::getId)
          .filter(id -> id.startsWith(prefix) && !id.equals(created.getId()))
          .forEach(this::revokeToken);
    }
    return new NewToken(created.getId(), created.getToken(), expiry(created.getExpiresAtMs()));
  }

  @Override
  public Caller setQuota(String caller, Traffic traffic, long bytesPerSecond) {
    return changeQuota(
        caller, traffic, SetQuotaRequest.newBuilder().setBytesPerSecond(bytesPerSecond));
  }

  @Override
  public Caller removeQuota(String caller, Traffic traffic) {
    return changeQuota(caller, traffic, SetQuotaRequest.newBuilder());
  }

  private Caller changeQuota(String caller, Traffic traffic, SetQuotaRequest.Builder request) {
    request.setCaller(caller).setTraffic(TRAFFIC.get(traffic));
    return caller(cluster.call(AccessGrpc.getSetQuotaMethod(), request.build()).getCaller());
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
            .map(
                token ->
                    new Token(
                        token.getId(),
                        Instant.ofEpochMilli(token.getCreatedAtMs()),
                        expiry(token.getExpiresAtMs())))
            .toList(),
        wire.getQuotasList().stream()
            .filter(quota -> TRAFFIC.containsValue(quota.getTraffic()))
            .collect(
                Collectors.toUnmodifiableMap(
                    quota -> TRAFFIC.inverse().get(quota.getTraffic()),
                    RateQuota::getBytesPerSecond)));
  }

  private static Optional<Instant> expiry(long atMs) {
    return atMs == 0 ? Optional.empty() : Optional.of(Instant.ofEpochMilli(atMs));
  }
}

package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.Reason.REASON_UPGRADE_NEEDED;
import static dev.lockstep.api.v1.Right.RIGHT_CREATE;

import dev.lockstep.api.v1.AddRuleRequest;
import dev.lockstep.api.v1.CreateTokenRequest;
import dev.lockstep.api.v1.RateQuota;
import dev.lockstep.api.v1.RemoveRuleRequest;
import dev.lockstep.api.v1.RotateTokenRequest;
import dev.lockstep.api.v1.Rule;
import dev.lockstep.api.v1.SetQuotaRequest;
import dev.lockstep.api.v1.Traffic;
import dev.lockstep.internal.state.ChangeAccess;
import dev.lockstep.internal.state.RotateToken;
import dev.lockstep.internal.state.TokenRecord;
import dev.lockstep.server.cluster.Routing;
import dev.lockstep.server.security.AccessRules;
import dev.lockstep.server.security.Tokens;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.util.regex.Pattern;

/**
 * Makes commands of the requests that change access. What release 0.1.0 lacks is refused before it
 * is forwarded too, since a node of that release would ignore it or only call it invalid.
 */
record AccessChanges(Routing routing) {
  private static final Pattern TOKEN_ID = Pattern.compile("[0-9a-f]{16}");
  private static final Pattern ID_PREFIX = Pattern.compile("([0-9a-f]{8})?");
  private static final long MIN_LIFETIME_MS = Duration.ofSeconds(1).toMillis();
  private static final long MAX_LIFETIME_MS = Duration.ofDays(3653).toMillis();

  ChangeAccess.Builder addRule(AddRuleRequest request) {
    return about(request.getCaller()).setAddRule(storable(request.getRule()));
  }

  ChangeAccess.Builder removeRule(RemoveRuleRequest request) {
    return about(request.getCaller()).setRemoveRule(storable(request.getRule()));
  }

  private Rule storable(Rule asked) {
    Rule rule = AccessRules.checked(asked);
    if (rule.getRight() == RIGHT_CREATE) {
      requireUpgraded("the right create");
    }
    return rule;
  }

  static String newToken(String idPrefix) {
    if (!ID_PREFIX.matcher(idPrefix).matches()) {
      throw ApiErrors.invalid("id_prefix is 8 digits of lower-case hex, or empty.");
    }
    return Tokens.create(idPrefix);
  }

  ChangeAccess.Builder addToken(CreateTokenRequest request, String token) {
    if (AccessRules.isOidcCaller(request.getCaller())) {
      throw ApiErrors.invalid(
          "A caller whose name begins with oidc: signs in with its provider's JWTs, and has no tokens.");
    }
    return about(request.getCaller()).setAddToken(recordOf(token, request.getExpiresInMs()));
  }

  ChangeAccess.Builder rotateToken(RotateTokenRequest request, String successor) {
    if (request.getGraceMs() < 0 || request.getGraceMs() > MAX_LIFETIME_MS) {
      throw ApiErrors.invalid("The grace period is from 0 to 10 years.");
    }
    requireUpgraded("tokens that expire");
    return ChangeAccess.newBuilder()
        .setRotateToken(
            RotateToken.newBuilder()
                .setId(checkedId(request.getId()))
                .setGraceMs(request.getGraceMs())
                .setSuccessor(recordOf(successor, request.getExpiresInMs())));
  }

  private TokenRecord recordOf(String token, long lifetimeMs) {
    if (lifetimeMs != 0) {
      if (lifetimeMs < MIN_LIFETIME_MS || lifetimeMs > MAX_LIFETIME_MS) {
        throw ApiErrors.invalid("A token's lifetime is from 1 second to 10 years.");
      }
      requireUpgraded("tokens that expire");
    }
    return Tokens.recordOf(token).toBuilder().setLifetimeMs(lifetimeMs).build();
  }

  /** It is not quoted, since it may well be the token itself. */
  static String checkedId(String id) {
    if (!TOKEN_ID.matcher(id).matches()) {
      throw ApiErrors.invalid(
          "A token's id is the 16 characters between its two underscores. `lockstep token list` shows each caller's.");
    }
    return id;
  }

  ChangeAccess.Builder setQuota(SetQuotaRequest request) {
    Traffic traffic = request.getTraffic();
    if (traffic == Traffic.TRAFFIC_UNSPECIFIED || traffic == Traffic.UNRECOGNIZED) {
      throw ApiErrors.invalid("A quota is for TRAFFIC_PRODUCE or TRAFFIC_FETCH.");
    } else if (request.getBytesPerSecond() < 0) {
      throw ApiErrors.invalid("bytes_per_second cannot be negative.");
    }
    requireUpgraded("quotas of bytes a second");
    ChangeAccess.Builder change = about(request.getCaller());
    return request.hasBytesPerSecond()
        ? change.setSetQuota(
            RateQuota.newBuilder()
                .setTraffic(traffic)
                .setBytesPerSecond(request.getBytesPerSecond()))
        : change.setRemoveQuota(traffic);
  }

  ChangeAccess.Builder about(String caller) {
    if (AccessRules.isOidcCaller(caller)) {
      requireUpgraded("callers that sign in with JWTs");
    }
    return ChangeAccess.newBuilder().setCaller(AccessRules.checkedCaller(caller));
  }

  private void requireUpgraded(String what) {
    if (!routing.allKnow(CommandLevels.V3)) {
      throw new ApiException(
          REASON_UPGRADE_NEEDED,
          "A node runs a release that does not know %s. Upgrade or remove it: `cluster status` shows the versions."
              .formatted(what));
    }
  }
}

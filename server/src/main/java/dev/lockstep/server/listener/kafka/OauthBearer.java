package dev.lockstep.server.listener.kafka;

import static dev.lockstep.api.v1.Reason.REASON_UNAUTHENTICATED;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import dev.lockstep.server.security.AccessRules;
import dev.lockstep.server.security.Caller;
import dev.lockstep.wire.ApiException;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A client's first message of OAUTHBEARER, by RFC 7628. Kafka's parser is a regular expression
 * whose stack grows with the message, and whose errors quote it.
 *
 * @param authorizationId the caller that it wants to be, or empty for the token's own
 * @param authorization as in HTTP's header of that name
 */
record OauthBearer(String authorizationId, String authorization) {
  /** What a server answers a bad token with. The client acknowledges it, and is then refused. */
  static final String INVALID_TOKEN = "{\"status\":\"invalid_token\"}";

  private static final Pattern HEADER = Pattern.compile("[ny],(?:a=([^,]+))?,");
  private static final String AUTH = "auth=";

  /** Extensions are ignored, as the RFC asks. */
  static OauthBearer parse(byte[] message) {
    List<String> parts = Splitter.on('\u0001').splitToList(new String(message, UTF_8));
    Matcher header = HEADER.matcher(parts.get(0));
    Optional<String> auth = parts.stream().filter(part -> part.startsWith(AUTH)).findFirst();
    if (!header.matches() || auth.isEmpty()) {
      throw new ApiException(
          REASON_UNAUTHENTICATED, "The message of OAUTHBEARER is not as RFC 7628 describes it.");
    }
    return new OauthBearer(
        Strings.nullToEmpty(header.group(1)).replace("=2C", ",").replace("=3D", "="),
        auth.get().substring(AUTH.length()));
  }

  /** Clients give the name as the provider spells it, without the prefix. */
  void checkIsFor(Caller caller) {
    if (!authorizationId.isEmpty()
        && !caller.name().equals(authorizationId)
        && !caller.name().equals(AccessRules.OIDC_PREFIX + authorizationId)) {
      throw new ApiException(
          REASON_UNAUTHENTICATED, "The authorization id is not the caller that the token names.");
    }
  }

  @Override
  public String toString() {
    return "OauthBearer[authorizationId=" + authorizationId + "]";
  }
}

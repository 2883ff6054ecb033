package dev.lockstep.server.listener.http;

import static dev.lockstep.api.v1.Reason.REASON_PERMISSION_DENIED;
import static dev.lockstep.api.v1.Reason.REASON_UNAUTHENTICATED;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_CLUSTER;
import static dev.lockstep.api.v1.Right.RIGHT_READ;
import static java.net.HttpURLConnection.HTTP_FORBIDDEN;
import static java.net.HttpURLConnection.HTTP_UNAUTHORIZED;
import static java.net.HttpURLConnection.HTTP_UNAVAILABLE;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Ascii;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpsExchange;
import dev.lockstep.server.security.Authenticator;
import dev.lockstep.wire.ApiException;
import java.util.Base64;
import java.util.Optional;
import javax.net.ssl.SSLSession;

/** Lets those see the pages who may read the cluster. */
record HttpAuth(Authenticator authenticator) {
  private static final String BASIC = "basic ";

  /** The answer for a caller that is turned away. */
  Optional<Response> refusalOf(HttpExchange exchange) {
    Optional<SSLSession> session =
        exchange instanceof HttpsExchange secured
            ? Optional.of(secured.getSSLSession())
            : Optional.empty();
    Optional<String> authorization =
        Optional.ofNullable(exchange.getRequestHeaders().getFirst("Authorization"))
            .map(HttpAuth::asBearer);
    try {
      authenticator
          .identify(authenticator.originOf(exchange.getRemoteAddress(), session), authorization)
          .require(RIGHT_READ, RESOURCE_KIND_CLUSTER, "");
      return Optional.empty();
    } catch (ApiException refusal) {
      int status =
          switch (refusal.reason()) {
            case REASON_UNAUTHENTICATED -> HTTP_UNAUTHORIZED;
            case REASON_PERMISSION_DENIED -> HTTP_FORBIDDEN;
            default -> HTTP_UNAVAILABLE;
          };
      if (status == HTTP_UNAUTHORIZED) {
        exchange
            .getResponseHeaders()
            .set("WWW-Authenticate", "Basic realm=\"Lockstep: give a token as the password\"");
      }
      return Optional.of(Response.text(status, refusal.detail().getMessage()));
    }
  }

  /** A browser can ask its user only for a name and a password. The password is the token. */
  private static String asBearer(String authorization) {
    if (!Ascii.toLowerCase(authorization).startsWith(BASIC)) {
      return authorization;
    }
    try {
      String pair =
          new String(
              Base64.getDecoder().decode(authorization.substring(BASIC.length()).strip()), UTF_8);
      return "Bearer " + pair.substring(pair.indexOf(':') + 1);
    } catch (IllegalArgumentException notBase64) {
      return authorization;
    }
  }
}

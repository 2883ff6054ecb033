package dev.lockstep.server.listener.http;

import static dev.lockstep.api.v1.Right.RIGHT_READ;
import static java.net.HttpURLConnection.HTTP_FORBIDDEN;
import static java.net.HttpURLConnection.HTTP_UNAUTHORIZED;
import static java.net.HttpURLConnection.HTTP_UNAVAILABLE;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Ascii;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpsExchange;
import dev.lockstep.server.security.AccessControl;
import dev.lockstep.server.security.Authenticator;
import dev.lockstep.server.security.ConnectionOrigin;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.server.security.audit.Source;
import dev.lockstep.wire.ApiException;
import java.io.IOException;
import java.util.Base64;
import java.util.Optional;
import javax.net.ssl.SSLSession;

/** Admits to the pages the callers that may read the cluster. */
record HttpAuth(AccessControl access) {
  private static final String BASIC = "basic ";

  /** Throws {@link ApiException} if the caller is refused. */
  Session authorize(HttpExchange exchange) {
    Optional<SSLSession> tls =
        exchange instanceof HttpsExchange secured
            ? Optional.of(secured.getSSLSession())
            : Optional.empty();
    Optional<String> authorization =
        Optional.ofNullable(exchange.getRequestHeaders().getFirst("Authorization"))
            .map(HttpAuth::asBearer);
    Authenticator authenticator = access.authenticator();
    ConnectionOrigin origin = authenticator.originOf(exchange.getRemoteAddress(), tls);
    var source =
        new Source(Source.Protocol.HTTP, origin.address(), exchange.getHttpContext().getPath());
    Session session;
    try {
      session = access.sessionOf(authenticator.identify(origin, authorization), source);
    } catch (ApiException refusal) {
      access.refused("", source, refusal);
      throw refusal;
    }
    access.authorizer().authorize(session, Permission.onCluster(RIGHT_READ));
    return session;
  }

  static void refuse(HttpExchange exchange, ApiException refusal) throws IOException {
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
    Response.text(status, refusal.detail().getMessage()).send(exchange);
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

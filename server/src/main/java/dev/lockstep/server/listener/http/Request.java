package dev.lockstep.server.listener.http;

import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpsExchange;
import dev.lockstep.server.security.AccessControl;
import dev.lockstep.server.security.ConnectionOrigin;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.server.security.audit.Source;
import dev.lockstep.wire.ApiException;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.Optional;
import javax.net.ssl.SSLSession;

/** One request for a route, and the means to tell who has sent it. */
public final class Request {
  private final HttpExchange exchange;
  private final AccessControl access;
  private final ConnectionOrigin origin;
  private final Source source;

  Request(HttpExchange exchange, Route route, AccessControl access) {
    this.exchange = exchange;
    this.access = access;
    Optional<SSLSession> tls =
        exchange instanceof HttpsExchange secured
            ? Optional.of(secured.getSSLSession())
            : Optional.empty();
    origin = access.authenticator().originOf(exchange.getRemoteAddress(), tls);
    source = new Source(Source.Protocol.HTTP, origin.address(), route.name());
  }

  public URI uri() {
    return exchange.getRequestURI();
  }

  public boolean isPost() {
    return exchange.getRequestMethod().equals("POST");
  }

  /** Whether the node has TLS, and so tells its callers apart. */
  public boolean isSecure() {
    return exchange instanceof HttpsExchange;
  }

  public boolean hasCertificate() {
    return origin.certificate().isPresent();
  }

  public Optional<String> header(String name) {
    return Optional.ofNullable(exchange.getRequestHeaders().getFirst(name));
  }

  public Optional<String> cookie(String name) {
    return exchange.getRequestHeaders().getOrDefault("Cookie", List.of()).stream()
        .flatMap(Splitter.on(';').trimResults()::splitToStream)
        .filter(pair -> pair.startsWith(name + "="))
        .map(pair -> pair.substring(name.length() + 1))
        .findFirst();
  }

  public String body(int maxBytes) throws IOException {
    byte[] body = exchange.getRequestBody().readNBytes(maxBytes + 1);
    if (body.length > maxBytes) {
      throw new ApiException(
          REASON_TOO_LARGE, "The request is over its limit of " + maxBytes + " bytes.");
    }
    IoDeadline.afterBody();
    return new String(body, UTF_8);
  }

  /**
   * The session of the caller that the token or else the certificate names, if it has the
   * permission. A refusal is audited and thrown.
   *
   * @param authorization as in the header of that name
   */
  public Session authorize(Optional<String> authorization, Permission permission) {
    Session session;
    try {
      session = access.sessionOf(access.authenticator().identify(origin, authorization), source);
    } catch (ApiException refusal) {
      throw audited(refusal);
    }
    access.authorizer().authorize(session, permission);
    return session;
  }

  /** A refusal is audited and thrown. */
  public void countTowardsRate(Session session) {
    try {
      session.quota().countTowardsRate();
    } catch (ApiException refusal) {
      access.refused(session.caller().name(), source, refusal);
      throw refusal;
    }
  }

  /** Records a refusal that comes before the caller is known, and returns it. */
  public ApiException audited(ApiException refusal) {
    access.refused("", source, refusal);
    return refusal;
  }

  public void auditSignOut(String caller) {
    access.audit().signedOut(caller, source);
  }
}

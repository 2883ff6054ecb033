package dev.lockstep.server.listener.http.console;

import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;
import static dev.lockstep.api.v1.Reason.REASON_PERMISSION_DENIED;
import static dev.lockstep.api.v1.Reason.REASON_UNAUTHENTICATED;

import com.google.common.base.Ascii;
import com.google.protobuf.Empty;
import dev.lockstep.internal.console.SignInRequest;
import dev.lockstep.internal.console.Viewer;
import dev.lockstep.server.broker.console.ConsoleApi;
import dev.lockstep.server.broker.console.SignIns;
import dev.lockstep.server.listener.http.Request;
import dev.lockstep.server.listener.http.Response;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.wire.ApiException;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;

/**
 * Tells who uses the console: by a bearer token, else by a sign-in's cookie, else by a certificate.
 */
record ConsoleAuth(ConsoleApi views) {
  private static final String BEARER = "bearer ";

  /**
   * Only the node gets it, only over TLS, and never with a request that another site has caused.
   */
  private static final String COOKIE_ATTRIBUTES = "; Path=/; Secure; HttpOnly; SameSite=Strict";

  /** Anyone may send so much. A provider's JWT takes a few KiB. */
  private static final int MAX_SIGN_IN_BYTES = 16 << 10;

  private record Proof(Viewer.Credential credential, Optional<String> authorization) {}

  /** The token is checked each time, so its expiry or revocation ends a sign-in too. */
  Session admit(Request request) {
    return admit(request, proofOf(request));
  }

  private static Session admit(Request request, Optional<Proof> proof) {
    if (proof.isEmpty()) {
      throw request.audited(notSignedIn());
    }
    Session session = request.authorize(proof.get().authorization(), Permission.ANY_RULE);
    request.countTowardsRate(session);
    return session;
  }

  private Optional<Proof> proofOf(Request request) {
    if (!request.isSecure()) {
      return Optional.of(new Proof(Viewer.Credential.NONE, Optional.empty()));
    }
    // Not Basic, which a browser would go on sending after a sign-out.
    return request
        .header("Authorization")
        .filter(header -> Ascii.toLowerCase(header).startsWith(BEARER))
        .map(header -> new Proof(Viewer.Credential.HEADER, Optional.of(header)))
        .or(
            () ->
                request
                    .cookie(cookieName())
                    .flatMap(views.signIns()::tokenOf)
                    .map(token -> new Proof(Viewer.Credential.COOKIE, Optional.of(BEARER + token))))
        .or(
            () ->
                Optional.of(new Proof(Viewer.Credential.CERTIFICATE, Optional.empty()))
                    .filter(proof -> request.hasCertificate()));
  }

  /**
   * A page asks this first, so that a browser which has yet to sign in is not audited as refused.
   */
  Response viewer(Request request) throws IOException {
    Optional<String> ticket = request.cookie(cookieName());
    Proof proof =
        proofOf(request)
            .orElseThrow(() -> ticket.isPresent() ? request.audited(notSignedIn()) : notSignedIn());
    try {
      Viewer viewer = views.cluster().viewer(admit(request, Optional.of(proof)));
      return JsonCodec.encode(viewer.toBuilder().setCredential(proof.credential()));
    } catch (ApiException refusal) {
      if (refusal.reason() != REASON_PERMISSION_DENIED
          || proof.credential() != Viewer.Credential.COOKIE) {
        throw refusal;
      }
      // The caller has no right left, and without a viewer the page offers no sign-out.
      ticket.flatMap(views.signIns()::end).ifPresent(request::auditSignOut);
      throw notSignedIn();
    }
  }

  Response signIn(Request request) throws IOException {
    if (!request.isSecure()) {
      throw new ApiException(REASON_INVALID_REQUEST, "A node without TLS needs no sign-in.");
    }
    String token =
        JsonCodec.decode(request, SignInRequest.getDefaultInstance(), MAX_SIGN_IN_BYTES)
            .getToken()
            .strip();
    Session session = request.authorize(Optional.of(BEARER + token), Permission.ANY_RULE);
    request.cookie(cookieName()).ifPresent(views.signIns()::end);
    String ticket = views.signIns().begin(session.caller(), token);
    session.audit().signedIn(session.caller().name(), session.source());
    return settingCookie(ticket, SignIns.LIFETIME);
  }

  /** It succeeds whatever has become of the sign-in. */
  Response signOut(Request request) throws IOException {
    request.cookie(cookieName()).flatMap(views.signIns()::end).ifPresent(request::auditSignOut);
    return settingCookie("", Duration.ZERO);
  }

  private Response settingCookie(String ticket, Duration lifetime) throws IOException {
    return JsonCodec.encode(Empty.getDefaultInstance())
        .with(
            "Set-Cookie",
            cookieName() + "=" + ticket + "; Max-Age=" + lifetime.toSeconds() + COOKIE_ATTRIBUTES);
  }

  /**
   * A browser shares a host's cookies among its ports, which may be forwarded to several clusters.
   */
  private String cookieName() {
    return "__Host-lockstep-" + views.signIns().clusterId();
  }

  private static ApiException notSignedIn() {
    return new ApiException(
        REASON_UNAUTHENTICATED, "You are not signed in, or your sign-in has ended.");
  }
}

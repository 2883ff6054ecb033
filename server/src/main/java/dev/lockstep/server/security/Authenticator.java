package dev.lockstep.server.security;

import static dev.lockstep.api.v1.Reason.REASON_NODE_UNAVAILABLE;
import static dev.lockstep.api.v1.Reason.REASON_PERMISSION_DENIED;
import static dev.lockstep.api.v1.Reason.REASON_UNAUTHENTICATED;

import com.google.common.base.Ascii;
import dev.lockstep.internal.state.TokenRecord;
import dev.lockstep.server.cluster.MetadataCache;
import dev.lockstep.server.runtime.concurrent.ChangeNotifier;
import dev.lockstep.server.runtime.tls.CertificateIdentity;
import dev.lockstep.server.runtime.tls.NodeTls;
import dev.lockstep.statemachine.access.AccessList;
import dev.lockstep.wire.ApiException;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Supplier;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/** Tells who is calling. A failure never repeats a secret that the caller sent. */
public final class Authenticator {
  private static final String BEARER = "bearer ";

  private final Optional<NodeTls> tls;
  private final ChangeNotifier changed = new ChangeNotifier();
  private volatile Supplier<Optional<AccessList>> source = Optional::empty;
  private volatile @Nullable AccessList lastKnown;
  private volatile @Nullable JwtVerifier provider;

  Authenticator(Optional<NodeTls> tls) {
    this.tls = tls;
  }

  /**
   * Lets in callers other than nodes. The metadata cache must have caught up once: after a restart
   * it may lack a revocation that this node had already enforced.
   */
  public void follow(MetadataCache metadataCache) {
    source = metadataCache::access;
    metadataCache.changed().listen(this::refresh);
    refresh();
  }

  /** Lets in callers with this provider's JWTs too. */
  public void trust(JwtVerifier provider) {
    this.provider = provider;
    provider.changed().listen(changed::fire);
  }

  @SuppressWarnings("ReferenceEquality") // A list is replaced when it changes.
  private synchronized void refresh() {
    AccessList found = source.get().orElse(null);
    if (found != null && found != lastKnown) {
      lastKnown = found;
      changed.fire();
    }
  }

  /** Fires when a caller may have lost a right or a token. */
  ChangeNotifier changed() {
    return changed;
  }

  @Nullable AccessList lastKnown() {
    return lastKnown;
  }

  /** Whether a connection shows by itself that it is another node's. */
  public boolean checksCertificates() {
    return tls.isPresent();
  }

  public ConnectionOrigin originOf(InetSocketAddress remote, Optional<SSLSession> session) {
    return ConnectionOrigin.of(remote, tls.flatMap(own -> session.flatMap(own::holderOf)));
  }

  /**
   * A token counts before a certificate. Give none on an event loop: a JWT may wait for its key.
   *
   * @param authorization the header of that name
   */
  public Caller identify(ConnectionOrigin origin, Optional<String> authorization) {
    if (tls.isEmpty()) {
      return new UnrestrictedCaller(origin.address(), OptionalInt.empty());
    } else if (authorization.isPresent()) {
      return bearerOf(authorization.get());
    }
    CertificateIdentity certificate =
        origin
            .certificate()
            .orElseThrow(
                () -> unauthenticated("The call has neither a token nor a client certificate."));
    if (certificate.isNode()) {
      return UnrestrictedCaller.NODE;
    } else if (!AccessRules.isCallerName(certificate.commonName())) {
      throw unauthenticated(
          "The client certificate needs one common name, which is a valid name for a caller.");
    }
    return new RestrictedCaller(certificate.commonName(), Credential.LASTING, this::access);
  }

  /** The caller on whose behalf another node forwards a call. */
  public Caller identifyForwarded(ConnectionOrigin forwarder, String name) {
    if (tls.isEmpty()) {
      return new UnrestrictedCaller(name, OptionalInt.empty());
    } else if (!forwarder.isNode()) {
      throw new ApiException(REASON_PERMISSION_DENIED, "Only a node may forward a call.");
    }
    return name.equals(UnrestrictedCaller.NODE.name())
        ? UnrestrictedCaller.NODE
        : new RestrictedCaller(name, Credential.LASTING, this::access);
  }

  /** For a listener that checks a proof of the token, and then calls {@link #ownerOf}. */
  public Optional<TokenRecord> tokenWithId(String id) {
    return Optional.ofNullable(access().tokens().get(id)).map(AccessList.Token::stored);
  }

  public Caller ownerOf(String provenTokenId) {
    AccessList.Token token = access().tokens().get(provenTokenId);
    if (token == null) {
      throw unauthenticated("The token has been revoked.");
    }
    var credential = new TokenCredential(provenTokenId, this::access);
    credential.check();
    return new RestrictedCaller(token.caller(), credential, this::access);
  }

  private Caller bearerOf(String authorization) {
    if (!Ascii.toLowerCase(authorization).startsWith(BEARER)) {
      throw unauthenticated("Send the token as \"authorization: Bearer TOKEN\".");
    }
    String token = authorization.substring(BEARER.length()).strip();
    if (JwtVerifier.mayBeJwt(token)) {
      return subjectOf(token);
    }
    return Tokens.idOf(token)
        .map(id -> access().tokens().get(id))
        .filter(known -> Tokens.matches(token, known))
        .map(known -> ownerOf(known.stored().getId()))
        .orElseThrow(
            () -> unauthenticated("The token is wrong, has been revoked, or expired long ago."));
  }

  private Caller subjectOf(String jwt) {
    JwtVerifier verifier = provider;
    if (verifier == null) {
      throw unauthenticated(
          "The token is not Lockstep's, and the node has no oidc-issuer for JWTs.");
    }
    JwtVerifier.Verified verified = verifier.verify(jwt);
    return new RestrictedCaller(verified.caller, verified, this::access);
  }

  private AccessList access() {
    AccessList list = source.get().orElse(lastKnown);
    if (list == null) {
      throw new ApiException(
          REASON_NODE_UNAVAILABLE,
          "The node has not had the access rules from a majority since it started. Until then only a node's certificate is let in.");
    }
    return list;
  }

  static ApiException unauthenticated(String message) {
    return new ApiException(REASON_UNAUTHENTICATED, message);
  }
}

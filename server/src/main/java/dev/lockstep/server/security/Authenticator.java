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

/** Tells who is calling. A failure never repeats what the caller sent, which may be a secret. */
public final class Authenticator {
  private static final String BEARER = "bearer ";

  private final Optional<NodeTls> tls;
  private final ChangeNotifier changed = new ChangeNotifier();
  private volatile Supplier<Optional<AccessList>> source = Optional::empty;
  private volatile @Nullable AccessList lastKnown;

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

  public ConnectionOrigin originOf(InetSocketAddress remote, Optional<SSLSession> session) {
    return ConnectionOrigin.of(remote, tls.flatMap(own -> session.flatMap(own::holderOf)));
  }

  /**
   * A token counts before a certificate.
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
    return new RestrictedCaller(certificate.commonName(), Optional.empty(), this::access);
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
        : new RestrictedCaller(name, Optional.empty(), this::access);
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
    return new RestrictedCaller(token.caller(), Optional.of(provenTokenId), this::access);
  }

  private Caller bearerOf(String authorization) {
    if (!Ascii.toLowerCase(authorization).startsWith(BEARER)) {
      throw unauthenticated("Send the token as \"authorization: Bearer TOKEN\".");
    }
    String token = authorization.substring(BEARER.length()).strip();
    Optional<String> id = Tokens.idOf(token);
    return id.map(known -> access().tokens().get(known))
        .filter(stored -> Tokens.matches(token, stored))
        .map(stored -> new RestrictedCaller(stored.caller(), id, this::access))
        .orElseThrow(() -> unauthenticated("The token is wrong, or has been revoked."));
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

  private static ApiException unauthenticated(String message) {
    return new ApiException(REASON_UNAUTHENTICATED, message);
  }
}

package dev.lockstep.server.listener.kafka;

import static dev.lockstep.api.v1.Reason.REASON_UNAUTHENTICATED;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.common.collect.Comparators;
import com.google.common.collect.ImmutableList;
import com.google.protobuf.ByteString;
import dev.lockstep.internal.state.TokenRecord;
import dev.lockstep.server.listener.kafka.api.Client;
import dev.lockstep.server.listener.kafka.api.ProtocolViolation;
import dev.lockstep.server.security.AccessControl;
import dev.lockstep.server.security.Caller;
import dev.lockstep.server.security.Tokens;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;
import java.nio.ByteBuffer;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.NameCallback;
import javax.security.auth.callback.UnsupportedCallbackException;
import javax.security.sasl.SaslException;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.message.SaslAuthenticateRequestData;
import org.apache.kafka.common.message.SaslAuthenticateResponseData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.message.SaslHandshakeResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.security.scram.ScramCredential;
import org.apache.kafka.common.security.scram.ScramCredentialCallback;
import org.apache.kafka.common.security.scram.internals.ScramMechanism;
import org.apache.kafka.common.security.scram.internals.ScramSaslServer;
import org.jspecify.annotations.Nullable;

/**
 * One connection's SASL authentication. The password is a token, and for SCRAM the user name is its
 * id. Before the token expires, the client may authenticate again as the same caller (KIP-368).
 */
final class SaslExchange {
  private static final String PLAIN = "PLAIN";
  private static final String OAUTHBEARER = "OAUTHBEARER";
  private static final ImmutableList<String> MECHANISMS =
      ImmutableList.of(
          PLAIN,
          ScramMechanism.SCRAM_SHA_256.mechanismName(),
          ScramMechanism.SCRAM_SHA_512.mechanismName(),
          OAUTHBEARER);

  /** Kafka parses SCRAM with regular expressions, whose stack grows with the message. */
  private static final int MAX_SCRAM_MESSAGE_BYTES = 512;

  /** Java's client counts it in nanoseconds, which a far expiry would overflow. */
  private static final Duration MAX_SESSION_LIFETIME = Duration.ofDays(30);

  private final AccessControl access;
  private final Client client;
  private final boolean hasTls;

  /** Empty before the handshake. */
  private String mechanism = "";

  private boolean bare;
  private boolean done;
  private @Nullable ScramSaslServer scram;

  /** Why a bearer token was refused, until the client has acknowledged that it was. */
  private @Nullable ApiException bearerRefusal;

  /** The event loop reads these two, and must not wait for the lock. */
  private volatile @Nullable Caller signedIn;

  private volatile boolean renewing;

  SaslExchange(AccessControl access, Client client, boolean hasTls) {
    this.access = access;
    this.client = client;
    this.hasTls = hasTls;
  }

  /** After version 0 of the handshake, the messages come without Kafka's headers. */
  synchronized boolean expectsBareTokens() {
    return bare && !done;
  }

  /** Throws unless the connection may make requests: its token may have lapsed since it came. */
  void checkSignedIn() {
    if (renewing) {
      throw new ProtocolViolation("It has sent a request in the middle of authenticating again.");
    }
    client.session().caller().requireValidToken();
  }

  /**
   * Whether its token has expired or been revoked. A renewal that has only begun does not count.
   */
  boolean hasLapsed() {
    Caller caller = signedIn;
    try {
      if (caller != null) {
        caller.requireValidToken();
      }
      return false;
    } catch (ApiException lapsed) {
      return true;
    }
  }

  synchronized Reply handshake(RequestHeader header, SaslHandshakeRequestData request) {
    boolean renews =
        signedIn != null
            && !renewing
            && header.apiVersion() > 0
            && mechanism.equals(request.mechanism());
    Errors error =
        !hasTls || !(mechanism.isEmpty() || renews)
            ? Errors.ILLEGAL_SASL_STATE
            : MECHANISMS.contains(request.mechanism())
                ? Errors.NONE
                : Errors.UNSUPPORTED_SASL_MECHANISM;
    if (renews) {
      renewing = true;
      done = false;
      bare = false;
      scram = null;
    } else if (error == Errors.NONE) {
      mechanism = request.mechanism();
      bare = header.apiVersion() == 0;
      client.forgetCaller();
    } else if (!hasTls) {
      // The answer has no room for a message.
      DisconnectLog.report(
          client.host(),
          new ProtocolViolation(
              "It asks for SASL, which needs TLS: set security.protocol to PLAINTEXT, or give the nodes TLS."));
    }
    var response =
        new SaslHandshakeResponseData()
            .setErrorCode(error.code())
            .setMechanisms(hasTls ? MECHANISMS : List.of());
    return Reply.of(header, response, header.apiVersion(), /* closes= */ error != Errors.NONE);
  }

  synchronized Reply authenticate(RequestHeader header, SaslAuthenticateRequestData request) {
    var response = new SaslAuthenticateResponseData().setErrorMessage(null);
    if (mechanism.isEmpty() || done) {
      response
          .setErrorCode(Errors.ILLEGAL_SASL_STATE.code())
          .setErrorMessage("Send SaslHandshake first, once, and over TLS.");
    } else {
      try {
        response.setAuthBytes(evaluate(request.authBytes()));
        response.setSessionLifetimeMs(sessionLifetimeMs());
      } catch (ApiException refusal) {
        // Clients give up on a failed authentication, and retry a closed connection.
        if (refusal.detail().getRetriable()) {
          throw refusal;
        }
        if (bearerRefusal == null) {
          client.refused("SaslAuthenticate", refusal);
        }
        done = true;
        response
            .setErrorCode(Errors.SASL_AUTHENTICATION_FAILED.code())
            .setErrorMessage(refusal.getMessage());
      }
    }
    return Reply.of(header, response, header.apiVersion(), /* closes= */ response.errorCode() != 0);
  }

  /** 0 for no limit. */
  private long sessionLifetimeMs() {
    return Optional.ofNullable(done ? signedIn : null)
        .flatMap(Caller::expiry)
        .map(
            expiry ->
                Comparators.min(Duration.between(Instant.now(), expiry), MAX_SESSION_LIFETIME))
        .map(left -> Math.max(1, left.toMillis()))
        .orElse(0L);
  }

  synchronized Reply answerBare(ByteBuffer frame) {
    byte[] challenge = evaluate(ByteString.copyFrom(frame).toByteArray());
    return new Reply(
        challenge.length, 0, 0, output -> output.writeByteArray(challenge), /* closes= */ false);
  }

  private byte[] evaluate(byte[] message) {
    if (mechanism.equals(OAUTHBEARER)) {
      return evaluateBearer(message);
    } else if (!mechanism.equals(PLAIN)) {
      return evaluateScram(message);
    }
    List<String> parts = Splitter.on('\0').splitToList(new String(message, UTF_8));
    String token = parts.size() == 3 ? parts.get(2) : "";
    complete(access.authenticator().identify(client.origin(), Optional.of("Bearer " + token)));
    return new byte[0];
  }

  private byte[] evaluateBearer(byte[] message) {
    if (bearerRefusal != null) {
      throw bearerRefusal;
    }
    OauthBearer bearer = OauthBearer.parse(message);
    Caller caller;
    try {
      caller =
          access.authenticator().identify(client.origin(), Optional.of(bearer.authorization()));
      bearer.checkIsFor(caller);
    } catch (ApiException refusal) {
      if (refusal.detail().getRetriable()) {
        throw refusal;
      }
      // Now, since the client need not wait to be told why.
      client.refused("SaslAuthenticate", refusal);
      bearerRefusal = refusal;
      return OauthBearer.INVALID_TOKEN.getBytes(UTF_8);
    }
    complete(caller);
    return new byte[0];
  }

  private byte[] evaluateScram(byte[] message) {
    try {
      if (message.length > MAX_SCRAM_MESSAGE_BYTES) {
        throw new SaslException("The message is too long");
      } else if (scram == null) {
        scram =
            new ScramSaslServer(
                ScramMechanism.forMechanismName(mechanism), Map.of(), this::supplyKeys);
      }
      byte[] challenge = scram.evaluateResponse(message);
      if (scram.isComplete()) {
        complete(access.authenticator().ownerOf(scram.getAuthorizationID()));
      }
      return challenge;
    } catch (SaslException
        | AuthenticationException
        | IllegalArgumentException
        | NoSuchAlgorithmException e) {
      throw new ApiException(
          REASON_UNAUTHENTICATED,
          "For SCRAM, give a token's id as the user name and the token as the password. Use PLAIN with a token from release 0.1.0, or with librdkafka before 2.6.1.");
    }
  }

  private void supplyKeys(Callback[] callbacks) throws UnsupportedCallbackException {
    String id = "";
    for (Callback callback : callbacks) {
      if (callback instanceof NameCallback name) {
        id = name.getDefaultName();
      } else if (callback instanceof ScramCredentialCallback wanted) {
        byte[] salt = id.getBytes(UTF_8);
        access
            .authenticator()
            .tokenWithId(id)
            .filter(TokenRecord::hasScramSha256)
            .map(
                token ->
                    mechanism.endsWith("256") ? token.getScramSha256() : token.getScramSha512())
            .ifPresent(
                keys ->
                    wanted.scramCredential(
                        new ScramCredential(
                            salt,
                            keys.getStoredKey().toByteArray(),
                            keys.getServerKey().toByteArray(),
                            Tokens.SCRAM_ITERATIONS)));
      } else {
        throw new UnsupportedCallbackException(callback);
      }
    }
  }

  private void complete(Caller caller) {
    Caller before = signedIn;
    if (before != null && !before.name().equals(caller.name())) {
      throw new ApiException(
          REASON_UNAUTHENTICATED,
          "The connection is that of caller %s, and cannot become another's."
              .formatted(UserText.quote(before.name())));
    }
    client.authenticate(caller);
    signedIn = caller;
    renewing = false;
    done = true;
  }
}

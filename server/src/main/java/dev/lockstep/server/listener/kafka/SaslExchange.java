package dev.lockstep.server.listener.kafka;

import static dev.lockstep.api.v1.Reason.REASON_UNAUTHENTICATED;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableList;
import com.google.protobuf.ByteString;
import dev.lockstep.internal.state.TokenRecord;
import dev.lockstep.server.listener.kafka.api.Client;
import dev.lockstep.server.listener.kafka.api.ProtocolViolation;
import dev.lockstep.server.security.AccessControl;
import dev.lockstep.server.security.Caller;
import dev.lockstep.server.security.Tokens;
import dev.lockstep.wire.ApiException;
import java.nio.ByteBuffer;
import java.security.NoSuchAlgorithmException;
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
 * id.
 */
final class SaslExchange {
  private static final String PLAIN = "PLAIN";
  private static final ImmutableList<String> MECHANISMS =
      ImmutableList.of(
          PLAIN,
          ScramMechanism.SCRAM_SHA_256.mechanismName(),
          ScramMechanism.SCRAM_SHA_512.mechanismName());

  /** Kafka parses SCRAM with regular expressions, whose stack grows with the message. */
  private static final int MAX_SCRAM_MESSAGE_BYTES = 512;

  private final AccessControl access;
  private final Client client;
  private final boolean hasTls;

  /** Empty before the handshake. */
  private String mechanism = "";

  private boolean bare;
  private boolean done;
  private @Nullable ScramSaslServer scram;

  SaslExchange(AccessControl access, Client client, boolean hasTls) {
    this.access = access;
    this.client = client;
    this.hasTls = hasTls;
  }

  /** After version 0 of the handshake, the messages come without Kafka's headers. */
  synchronized boolean expectsBareTokens() {
    return bare && !done;
  }

  synchronized Reply handshake(RequestHeader header, SaslHandshakeRequestData request) {
    Errors error =
        !hasTls || !mechanism.isEmpty()
            ? Errors.ILLEGAL_SASL_STATE
            : MECHANISMS.contains(request.mechanism())
                ? Errors.NONE
                : Errors.UNSUPPORTED_SASL_MECHANISM;
    if (error == Errors.NONE) {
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
      } catch (ApiException refusal) {
        // Clients give up on a failed authentication, and retry a closed connection.
        if (refusal.detail().getRetriable()) {
          throw refusal;
        }
        client.refused("SaslAuthenticate", refusal);
        done = true;
        response
            .setErrorCode(Errors.SASL_AUTHENTICATION_FAILED.code())
            .setErrorMessage(refusal.getMessage());
      }
    }
    return Reply.of(header, response, header.apiVersion(), /* closes= */ response.errorCode() != 0);
  }

  synchronized Reply answerBare(ByteBuffer frame) {
    byte[] challenge = evaluate(ByteString.copyFrom(frame).toByteArray());
    return new Reply(
        challenge.length, 0, 0, output -> output.writeByteArray(challenge), /* closes= */ false);
  }

  private byte[] evaluate(byte[] message) {
    if (!mechanism.equals(PLAIN)) {
      return evaluateScram(message);
    }
    List<String> parts = Splitter.on('\0').splitToList(new String(message, UTF_8));
    String token = parts.size() == 3 ? parts.get(2) : "";
    complete(access.authenticator().identify(client.origin(), Optional.of("Bearer " + token)));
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
    client.authenticate(caller);
    done = true;
  }
}

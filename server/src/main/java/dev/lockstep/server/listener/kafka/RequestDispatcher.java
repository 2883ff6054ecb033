package dev.lockstep.server.listener.kafka;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.lockstep.server.listener.kafka.api.ApiTable;
import dev.lockstep.server.listener.kafka.api.BoundedInput;
import dev.lockstep.server.listener.kafka.api.Client;
import dev.lockstep.server.listener.kafka.api.ProtocolViolation;
import dev.lockstep.server.listener.kafka.api.RequestMemory;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.RequestHeaderData;
import org.apache.kafka.common.message.SaslAuthenticateRequestData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.RequestHeader;

/**
 * Decodes one connection's requests, and has each answered. A future that fails closes the
 * connection.
 */
record RequestDispatcher(ApiTable apis, Client client, SaslExchange sasl) {
  private record Decoded(RequestHeader header, Optional<AbstractRequest> request) {}

  static boolean isProduce(ByteBuffer frame) {
    return frame.remaining() >= Short.BYTES && frame.getShort(0) == ApiKeys.PRODUCE.id;
  }

  static boolean isFetch(ByteBuffer frame) {
    return frame.remaining() >= Short.BYTES && frame.getShort(0) == ApiKeys.FETCH.id;
  }

  CompletableFuture<Reply> handle(ByteBuffer frame, RequestMemory charges) {
    if (sasl.expectsBareTokens()) {
      return completedFuture(sasl.answerBare(frame));
    }
    Decoded decoded = decode(frame, charges);
    RequestHeader header = decoded.header();
    if (decoded.request().isEmpty()) {
      // The client cannot know the layout of any other answer.
      return completedFuture(
          Reply.of(header, apis.unsupportedVersion(), (short) 0, /* closes= */ false));
    }
    AbstractRequest request = decoded.request().get();
    if (request.data() instanceof SaslHandshakeRequestData handshake) {
      return completedFuture(sasl.handshake(header, handshake));
    } else if (request.data() instanceof SaslAuthenticateRequestData token) {
      return completedFuture(sasl.authenticate(header, token));
    } else if (header.apiKey() != ApiKeys.API_VERSIONS) {
      sasl.checkSignedIn();
    }
    return apis.answer(header, request, client, charges)
        .thenApply(
            answer ->
                answer
                    .map(body -> Reply.of(header, body, header.apiVersion(), /* closes= */ false))
                    .orElse(Reply.NONE));
  }

  private Decoded decode(ByteBuffer frame, RequestMemory charges) {
    try {
      ApiKeys key = ApiKeys.forId(frame.getShort(0));
      short version = frame.getShort(Short.BYTES);
      boolean served = apis.serves(key, version);
      if (!served && key != ApiKeys.API_VERSIONS) {
        throw new ProtocolViolation("Version %s of %s is not served.".formatted(version, key.name));
      }
      var input = new BoundedInput(frame);
      short headerVersion = key.requestHeaderVersion(version);
      var header = new RequestHeader(new RequestHeaderData(input, headerVersion), headerVersion);
      Optional<AbstractRequest> request =
          served
              ? Optional.of(AbstractRequest.parseRequest(key, version, input).request)
              : Optional.empty();
      charges.add(input.heapBytes());
      return new Decoded(header, request);
    } catch (ProtocolViolation known) {
      throw known;
    } catch (RuntimeException e) {
      // Kafka's classes throw many kinds, whose messages may quote the request.
      throw new ProtocolViolation("A request is malformed (" + e.getClass().getSimpleName() + ").");
    }
  }
}

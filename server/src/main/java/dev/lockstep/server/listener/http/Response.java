package dev.lockstep.server.listener.http;

import static dev.lockstep.api.v1.Outcome.OUTCOME_UNKNOWN;
import static dev.lockstep.api.v1.Reason.REASON_OFFSET_OUT_OF_RANGE;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_GROUP;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_PARTITION;
import static java.net.HttpURLConnection.HTTP_BAD_REQUEST;
import static java.net.HttpURLConnection.HTTP_FORBIDDEN;
import static java.net.HttpURLConnection.HTTP_INTERNAL_ERROR;
import static java.net.HttpURLConnection.HTTP_NOT_FOUND;
import static java.net.HttpURLConnection.HTTP_UNAUTHORIZED;
import static java.net.HttpURLConnection.HTTP_UNAVAILABLE;

import com.google.protobuf.ByteString;
import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpExchange;
import dev.lockstep.wire.ApiException;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;

/**
 * An answer that is whole before any of it is sent.
 *
 * @param headers beyond those of every answer, or in their place
 */
public record Response(int status, ByteString body, Map<String, String> headers) {
  /** Allows nothing: no script, no form, and no frame around it. */
  public static final String CONTENT_SECURITY_POLICY =
      "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

  public Response(int status, String contentType, ByteString body) {
    this(status, body, Map.of("Content-Type", contentType));
  }

  public static Response text(int status, String line) {
    return new Response(status, "text/plain; charset=utf-8", ByteString.copyFromUtf8(line + "\n"));
  }

  static Response of(ApiException refusal) {
    int status =
        switch (refusal.reason()) {
          case REASON_UNAUTHENTICATED -> HTTP_UNAUTHORIZED;
          case REASON_PERMISSION_DENIED -> HTTP_FORBIDDEN;
          case REASON_UNKNOWN_TOPIC,
              REASON_UNKNOWN_PARTITION,
              REASON_UNKNOWN_GROUP,
              REASON_OFFSET_OUT_OF_RANGE ->
              HTTP_NOT_FOUND;
          case REASON_INTERNAL -> HTTP_INTERNAL_ERROR;
          default -> refusal.detail().getRetriable() ? HTTP_UNAVAILABLE : HTTP_BAD_REQUEST;
        };
    String caution =
        refusal.detail().getOutcome() == OUTCOME_UNKNOWN ? " The change may have been made." : "";
    return text(status, refusal.detail().getMessage() + caution);
  }

  public Response with(String header, String value) {
    var all = new HashMap<>(headers);
    all.put(header, value);
    return new Response(status, body, all);
  }

  void send(HttpExchange exchange) throws IOException {
    IoDeadline.beforeResponse();
    try (exchange) {
      Headers sent = exchange.getResponseHeaders();
      sent.set("Content-Security-Policy", CONTENT_SECURITY_POLICY);
      sent.set("Cross-Origin-Resource-Policy", "same-origin");
      sent.set("X-Content-Type-Options", "nosniff");
      sent.set("Referrer-Policy", "no-referrer");
      sent.set("Cache-Control", "no-store");
      headers.forEach(sent::set);
      if (IoDeadline.isBodyUnread()) {
        // The JDK drains the body after the answer. With TLS it can then take the next request off
        // the socket too, and never serve it.
        sent.set("Connection", "close");
      }
      boolean head = exchange.getRequestMethod().equals("HEAD");
      exchange.sendResponseHeaders(status, head ? -1 : body.size());
      if (!head) {
        body.writeTo(exchange.getResponseBody());
      }
    }
  }
}

package dev.lockstep.server.listener.http;

import com.google.protobuf.ByteString;
import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpExchange;
import java.io.IOException;

/** An answer that is whole before any of it is sent. */
public record Response(int status, String contentType, ByteString body) {
  /** Only the node's own script runs, it talks only to the node, and it cannot write markup. */
  private static final String CONTENT_SECURITY_POLICY =
      "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self';"
          + " base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
          + " require-trusted-types-for 'script'; trusted-types 'none'";

  public static Response text(int status, String line) {
    return new Response(status, "text/plain; charset=utf-8", ByteString.copyFromUtf8(line + "\n"));
  }

  void send(HttpExchange exchange) throws IOException {
    try (exchange) {
      Headers headers = exchange.getResponseHeaders();
      headers.set("Content-Type", contentType);
      headers.set("Content-Security-Policy", CONTENT_SECURITY_POLICY);
      headers.set("X-Content-Type-Options", "nosniff");
      headers.set("Cache-Control", "no-store");
      boolean head = exchange.getRequestMethod().equals("HEAD");
      exchange.sendResponseHeaders(status, head ? -1 : body.size());
      if (!head) {
        body.writeTo(exchange.getResponseBody());
      }
    }
  }
}

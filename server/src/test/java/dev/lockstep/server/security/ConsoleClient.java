package dev.lockstep.server.security;

import static dev.lockstep.server.LocalCluster.PATIENCE;

import com.google.common.base.Splitter;
import dev.lockstep.wire.tls.TlsFiles;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.security.GeneralSecurityException;
import java.util.Optional;

/** Calls the console over TLS, as its page does. */
final class ConsoleClient {
  private final SecureCluster cluster;
  private final HttpClient http;

  ConsoleClient(SecureCluster cluster, TlsFiles files) {
    this.cluster = cluster;
    try {
      http =
          HttpClient.newBuilder()
              .version(HttpClient.Version.HTTP_1_1)
              .proxy(HttpClient.Builder.NO_PROXY)
              .sslContext(Authority.contextOf(files))
              .build();
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Without a body it is a GET. Each header's name is followed by its value. */
  HttpResponse<String> call(String node, String path, String body, String... headers)
      throws IOException, InterruptedException {
    var request =
        HttpRequest.newBuilder(URI.create("https://" + cluster.nodes.config(node).http() + path))
            .timeout(PATIENCE);
    if (headers.length > 0) {
      request.headers(headers);
    }
    if (!body.isEmpty()) {
      request
          .header("Content-Type", "application/json")
          .POST(HttpRequest.BodyPublishers.ofString(body));
    }
    return http.send(request.build(), HttpResponse.BodyHandlers.ofString());
  }

  String signIn(String node, String token) throws IOException, InterruptedException {
    return trySignIn(node, token).orElseThrow();
  }

  /** Returns the cookie as a browser would send it. */
  Optional<String> trySignIn(String node, String token) throws IOException, InterruptedException {
    HttpResponse<String> answer = call(node, "/api/sign-in", "{\"token\": \"" + token + "\"}");
    return answer
        .headers()
        .firstValue("Set-Cookie")
        .map(cookie -> Splitter.on(';').splitToList(cookie).get(0));
  }
}

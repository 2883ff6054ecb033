package dev.lockstep.server;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.net.HostAndPort;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** A node's HTTP port, as Prometheus or curl uses it. */
public final class HttpCalls {
  private static final HttpClient CLIENT =
      HttpClient.newBuilder()
          .version(HttpClient.Version.HTTP_1_1)
          .proxy(HttpClient.Builder.NO_PROXY)
          .build();

  private HttpCalls() {}

  public static CompletableFuture<HttpResponse<String>> send(
      String method, HostAndPort address, String path) {
    return CLIENT.sendAsync(
        HttpRequest.newBuilder(URI.create("http://" + address + path))
            .method(method, HttpRequest.BodyPublishers.noBody())
            .timeout(PATIENCE)
            .build(),
        HttpResponse.BodyHandlers.ofString());
  }

  public static HttpResponse<String> get(HostAndPort address, String path) {
    return send("GET", address, path).join();
  }

  public static HttpResponse<String> post(HostAndPort address, String path, String json)
      throws IOException, InterruptedException {
    return CLIENT.send(
        HttpRequest.newBuilder(URI.create("http://" + address + path))
            .header("Content-Type", "application/json")
            .POST(HttpRequest.BodyPublishers.ofString(json))
            .timeout(PATIENCE)
            .build(),
        HttpResponse.BodyHandlers.ofString());
  }

  /** By series, written as {@code name{label=value}}. */
  public static Map<String, Double> scrape(LocalCluster cluster, String node) {
    HttpResponse<String> response = get(cluster.config(node).http(), "/metrics");
    assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
    return response
        .body()
        .lines()
        .filter(line -> !line.startsWith("#"))
        .collect(
            Collectors.toMap(
                line -> line.substring(0, line.lastIndexOf(' ')).replace("\"", ""),
                line -> Double.valueOf(line.substring(line.lastIndexOf(' ') + 1))));
  }
}

package dev.lockstep.cli.kubernetes;

import static java.net.HttpURLConnection.HTTP_NOT_FOUND;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.collect.Maps;
import dev.lockstep.wire.tls.LiveTls;
import dev.lockstep.wire.tls.TlsFiles;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;

/**
 * The Secrets of the pod's namespace, through its service account. It creates them by server-side
 * apply, since a Role can limit that to given names, and cannot limit a POST.
 */
final class ApiServerSecrets implements Secrets {
  private static final Path ACCOUNT = Path.of("/var/run/secrets/kubernetes.io/serviceaccount");
  private static final Duration TIMEOUT = Duration.ofSeconds(30);
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Map<String, String> KEEP =
      Map.of(
          "helm.sh/resource-policy", "keep",
          "argocd.argoproj.io/sync-options", "Prune=false,Delete=false",
          "argocd.argoproj.io/compare-options", "IgnoreExtraneous");

  private final Map<String, String> labels;
  private final URI collection;
  private final HttpClient http;

  ApiServerSecrets(String host, int port, Map<String, String> labels)
      throws IOException, GeneralSecurityException, URISyntaxException {
    this.labels = labels;
    String namespace = Files.readString(ACCOUNT.resolve("namespace")).strip();
    String path = "/api/v1/namespaces/" + namespace + "/secrets/";
    collection = new URI("https", null, host, port, path, null, null);
    var files = new TlsFiles(ACCOUNT.resolve("ca.crt"), Optional.empty());
    var context = SSLContext.getInstance("TLS");
    context.init(null, new TrustManager[] {new LiveTls(files, (own, all) -> {}).trust()}, null);
    http = HttpClient.newBuilder().sslContext(context).connectTimeout(TIMEOUT).build();
  }

  @Override
  public Optional<Map<String, String>> read(String name) throws IOException {
    HttpResponse<String> response = send(HttpRequest.newBuilder(collection.resolve(name)));
    if (response.statusCode() == HTTP_NOT_FOUND) {
      return Optional.empty();
    }
    check(response, "read", name);
    var files = new HashMap<String, String>();
    for (Map.Entry<String, JsonNode> file :
        JSON.readTree(response.body()).path("data").properties()) {
      files.put(
          file.getKey(), new String(Base64.getDecoder().decode(file.getValue().asText()), UTF_8));
    }
    return Optional.of(files);
  }

  @Override
  public void createImmutable(String name, Map<String, String> files) throws IOException {
    apply(name, files, true);
  }

  @Override
  public void write(String name, Map<String, String> files) throws IOException {
    apply(name, files, false);
  }

  @Override
  public void keep(String name) throws IOException {
    patch(name, "", "merge-patch+json", Map.of("metadata", Map.of("annotations", KEEP)));
  }

  private void apply(String name, Map<String, String> files, boolean immutable) throws IOException {
    Map<String, Object> secret =
        Map.of(
            "apiVersion",
            "v1",
            "kind",
            "Secret",
            "metadata",
            Map.of("name", name, "labels", labels, "annotations", KEEP),
            "type",
            files.containsKey("tls.key") ? "kubernetes.io/tls" : "Opaque",
            "immutable",
            immutable,
            "data",
            Maps.transformValues(files, ApiServerSecrets::encode));
    patch(name, "&force=true", "apply-patch+yaml", secret);
  }

  private static String encode(String text) {
    return Base64.getEncoder().encodeToString(text.getBytes(UTF_8));
  }

  private void patch(String name, String options, String type, Object body) throws IOException {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(collection.resolve(name + "?fieldManager=lockstep" + options))
            .header("Content-Type", "application/" + type)
            .method("PATCH", BodyPublishers.ofString(JSON.writeValueAsString(body)));
    check(send(request), "write", name);
  }

  private HttpResponse<String> send(HttpRequest.Builder request) throws IOException {
    String token = Files.readString(ACCOUNT.resolve("token")).strip();
    request.header("Authorization", "Bearer " + token).timeout(TIMEOUT);
    try {
      return http.send(request.build(), BodyHandlers.ofString());
    } catch (IOException e) {
      throw new IOException(
          "Cannot reach Kubernetes' API server at %s: %s".formatted(collection.getAuthority(), e),
          e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    }
  }

  private static void check(HttpResponse<String> response, String verb, String name)
      throws IOException {
    if (response.statusCode() / 100 != 2) {
      throw new IOException(
          "Cannot %s the Secret %s. The API server answers %d: %s"
              .formatted(verb, name, response.statusCode(), response.body()));
    }
  }
}

package dev.lockstep.server.security;

import dev.lockstep.server.runtime.concurrent.Futures;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpTimeoutException;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/**
 * Downloads a provider's documents. Nimbus's retriever has a timeout only for each read, so a
 * provider that sent a byte now and then would hold it for ever.
 */
final class ProviderClient {
  static final int MAX_DOCUMENT_BYTES = 512 << 10;

  private final HttpClient http;

  /** The authorities are PEM. Without any, it trusts the JVM's. */
  ProviderClient(Optional<String> authorities) throws IOException, GeneralSecurityException {
    http =
        HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .followRedirects(HttpClient.Redirect.NORMAL)
            .sslContext(
                authorities.isPresent() ? trusting(authorities.get()) : SSLContext.getDefault())
            .build();
  }

  private static SSLContext trusting(String authorities)
      throws IOException, GeneralSecurityException {
    KeyStore trusted = KeyStore.getInstance(KeyStore.getDefaultType());
    trusted.load(null, null);
    var pem = new ByteArrayInputStream(authorities.getBytes(StandardCharsets.ISO_8859_1));
    for (Certificate authority :
        CertificateFactory.getInstance("X.509").generateCertificates(pem)) {
      trusted.setCertificateEntry("authority-" + trusted.size(), authority);
    }
    if (trusted.size() == 0) {
      throw new IOException("It has no certificate");
    }
    var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
    trust.init(trusted);
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(null, trust.getTrustManagers(), null);
    return context;
  }

  /** Blocks. The timeout covers everything from connecting to the last byte. */
  String download(String url, Duration timeout) throws IOException {
    var body = new ByteArrayOutputStream();
    var status = new CompletableFuture<Integer>();
    Consumer<byte[]> append =
        bytes -> {
          if (body.size() + bytes.length > MAX_DOCUMENT_BYTES) {
            status.completeExceptionally(
                new IOException("It is over " + MAX_DOCUMENT_BYTES + " bytes"));
          } else {
            body.writeBytes(bytes);
          }
        };
    CompletableFuture<HttpResponse<Void>> exchange =
        http.sendAsync(
            HttpRequest.newBuilder(URI.create(url)).build(),
            HttpResponse.BodyHandlers.ofByteArrayConsumer(part -> part.ifPresent(append)));
    Futures.onDone(
        exchange,
        (response, failure) -> {
          if (failure == null) {
            status.complete(response.statusCode());
          } else {
            status.completeExceptionally(failure);
          }
        });
    try {
      int code = status.get(timeout.toMillis(), TimeUnit.MILLISECONDS);
      if (code != HttpURLConnection.HTTP_OK) {
        throw new IOException("The answer has the status " + code);
      }
      return body.toString(StandardCharsets.UTF_8);
    } catch (ExecutionException e) {
      throw e.getCause() instanceof IOException cause ? cause : new IOException(e.getCause());
    } catch (TimeoutException e) {
      throw new HttpTimeoutException("It has not come whole within " + timeout.toSeconds() + " s");
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("The node is stopping");
    } finally {
      // It closes a connection on which the provider is still sending.
      exchange.cancel(true);
    }
  }
}

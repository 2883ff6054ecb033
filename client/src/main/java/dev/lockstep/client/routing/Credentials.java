package dev.lockstep.client.routing;

import com.google.common.base.CharMatcher;
import dev.lockstep.wire.tls.LiveTls;
import dev.lockstep.wire.tls.TlsFiles;
import io.grpc.CallCredentials;
import io.grpc.ChannelCredentials;
import io.grpc.CompositeChannelCredentials;
import io.grpc.InsecureChannelCredentials;
import io.grpc.Metadata;
import java.io.IOException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import javax.net.ssl.X509TrustManager;

/** A client's TLS files and token. */
public record Credentials(Optional<LiveTls> tls, Optional<Supplier<String>> token) {
  public static final Credentials NONE = new Credentials(Optional.empty(), Optional.empty());

  private static final Metadata.Key<String> AUTHORIZATION =
      Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER);

  /** Throws {@link IllegalArgumentException}, naming a file that cannot be used. */
  public static Credentials of(TlsFiles files, Optional<Supplier<String>> token) {
    try {
      return new Credentials(Optional.of(new LiveTls(files, Credentials::checkDates)), token);
    } catch (IOException e) {
      throw new IllegalArgumentException(e.getMessage(), e);
    }
  }

  /** A node would only hang up. Its authority may be another than the nodes' own. */
  private static void checkDates(X509Certificate[] chain, X509TrustManager unused)
      throws IOException {
    try {
      chain[0].checkValidity();
    } catch (CertificateException e) {
      throw new IOException(
          "The client certificate is valid only from %s to %s."
              .formatted(chain[0].getNotBefore().toInstant(), chain[0].getNotAfter().toInstant()),
          e);
    }
  }

  ChannelCredentials forChannel() {
    ChannelCredentials channel =
        LargeFrames.with(
            tls.map(LiveTls::channelCredentials).orElseGet(InsecureChannelCredentials::create));
    return token
        .map(source -> CompositeChannelCredentials.create(channel, bearer(source)))
        .orElse(channel);
  }

  private static CallCredentials bearer(Supplier<String> source) {
    return new CallCredentials() {
      @Override
      public void applyRequestMetadata(RequestInfo call, Executor unused, MetadataApplier applier) {
        var headers = new Metadata();
        // gRPC would log a value that has other characters.
        headers.put(
            AUTHORIZATION, "Bearer " + CharMatcher.inRange('!', '~').retainFrom(source.get()));
        applier.apply(headers);
      }
    };
  }

  /** Reloads files that have changed, for the connections to come. */
  void refresh() {
    try {
      if (tls.isPresent()) {
        tls.get().refresh();
      }
    } catch (IOException halfWritten) {
      // What was read before stays in use.
    }
  }

  /** What to check when a connection fails, beside the address. */
  String advice() {
    return tls.isPresent()
        ? "The nodes must use TLS, with a certificate for that address from an authority that the client trusts, and trust the client's."
        : "If it uses TLS, give the client the certificate of its authority.";
  }
}

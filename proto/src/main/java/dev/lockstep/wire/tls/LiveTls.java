package dev.lockstep.wire.tls;

import io.grpc.ChannelCredentials;
import io.grpc.TlsChannelCredentials;
import io.grpc.util.AdvancedTlsX509KeyManager;
import java.io.IOException;
import java.nio.file.Path;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import javax.net.ssl.KeyManager;
import javax.net.ssl.X509ExtendedTrustManager;
import javax.net.ssl.X509TrustManager;

/** Presents and trusts what its files held at the last {@link #refresh} that found them valid. */
public final class LiveTls {
  /** What a certificate must meet to be presented. */
  public interface Check {
    void apply(X509Certificate[] chain, X509TrustManager authorities) throws IOException;
  }

  private final TlsFiles files;
  private final Check check;
  private final AdvancedTlsX509KeyManager keys = new AdvancedTlsX509KeyManager();
  private final LiveTrust trust = new LiveTrust(LiveTrust.of(List.of()));
  private List<PemFile> installed = List.of();
  private volatile Optional<X509Certificate> certificate = Optional.empty();

  /** Fails with a message for the user if the files cannot be used. */
  public LiveTls(TlsFiles files, Check check) throws IOException {
    this.files = files;
    this.check = check;
    refresh();
  }

  /** Returns whether the files have changed. If it fails, all stays as it was. */
  public synchronized boolean refresh() throws IOException {
    var found = new ArrayList<PemFile>();
    for (Path file : files.all()) {
      found.add(PemFile.read(file));
    }
    if (found.equals(installed)) {
      return false;
    }
    X509ExtendedTrustManager authorities = LiveTrust.of(found.get(0).certificates());
    if (files.identity().isPresent()) {
      X509Certificate[] chain = found.get(1).certificates().toArray(X509Certificate[]::new);
      PrivateKey key = found.get(2).keyOf(chain[0]);
      check.apply(chain, authorities);
      present(chain, key);
      certificate = Optional.of(chain[0]);
    }
    trust.exchange(authorities);
    installed = found;
    return true;
  }

  // An application's older gRPC takes the arguments only in this order.
  @SuppressWarnings({"deprecation", "InlineMeInliner"})
  private void present(X509Certificate[] chain, PrivateKey key) {
    keys.updateIdentityCredentials(key, chain);
  }

  public Optional<X509Certificate> certificate() {
    return certificate;
  }

  public KeyManager keys() {
    return keys;
  }

  public X509TrustManager trust() {
    return trust;
  }

  /** For a channel that checks the host name that it dials. */
  public ChannelCredentials channelCredentials() {
    TlsChannelCredentials.Builder credentials =
        TlsChannelCredentials.newBuilder().trustManager(trust);
    if (certificate.isPresent()) {
      credentials.keyManager(keys);
    }
    return credentials.build();
  }
}

package dev.lockstep.server.security;

import com.google.common.net.InetAddresses;
import dev.lockstep.wire.tls.LiveTls;
import dev.lockstep.wire.tls.TlsFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import org.bouncycastle.asn1.ASN1Encodable;
import org.bouncycastle.asn1.ASN1ObjectIdentifier;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.ExtendedKeyUsage;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.asn1.x509.KeyPurposeId;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.openssl.jcajce.JcaPEMWriter;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.bouncycastle.util.io.pem.PemObject;

/** Issues real certificates, also such as no careful authority would. */
public final class Authority {
  private static final AtomicLong SERIALS = new AtomicLong();

  /** A certificate with its key. */
  public record Issued(X509Certificate certificate, PrivateKey key) {
    /** As NAME.crt and NAME.key, beside a NAME.ca that holds the authorities. */
    public TlsFiles writeTo(Path directory, String name, Authority... trusted) {
      TlsFiles files =
          new TlsFiles(
              directory.resolve(name + ".ca"),
              Optional.of(
                  new TlsFiles.Identity(
                      directory.resolve(name + ".crt"), directory.resolve(name + ".key"))));
      trust(files.authorities(), trusted);
      write(
          files.identity().orElseThrow().key(),
          List.of(new PemObject("PRIVATE KEY", key.getEncoded())));
      write(files.identity().orElseThrow().certificate(), List.of(certificate));
      return files;
    }
  }

  private final X500Name name = new X500Name("CN=authority " + SERIALS.incrementAndGet());
  private final KeyPair keys = newKeys("EC");
  private final X509Certificate own =
      sign(name, keys, tomorrow(), Extension.basicConstraints, new BasicConstraints(true));

  public Issued node(String node) {
    return node(node, "EC", tomorrow());
  }

  public Issued node(String node, String algorithm, Instant expiry) {
    return node(node, algorithm, expiry, "127.0.0.1");
  }

  Issued nodeAt(String node, String host) {
    return node(node, "EC", tomorrow(), host);
  }

  private Issued node(String node, String algorithm, Instant expiry, String host) {
    KeyPair pair = newKeys(algorithm);
    int kind = InetAddresses.isInetAddress(host) ? GeneralName.iPAddress : GeneralName.dNSName;
    var names =
        new GeneralNames(
            new GeneralName[] {
              new GeneralName(GeneralName.dNSName, node + ".node.lockstep.internal"),
              new GeneralName(kind, host)
            });
    return new Issued(
        sign(new X500Name("CN=" + node), pair, expiry, Extension.subjectAlternativeName, names),
        pair.getPrivate());
  }

  public Issued client(String caller) {
    return client(caller, tomorrow());
  }

  public Issued client(String caller, Instant expiry) {
    KeyPair pair = newKeys("EC");
    var usage = new ExtendedKeyUsage(KeyPurposeId.id_kp_clientAuth);
    return new Issued(
        sign(new X500Name("CN=" + caller), pair, expiry, Extension.extendedKeyUsage, usage),
        pair.getPrivate());
  }

  public static Instant tomorrow() {
    return Instant.now().plus(Duration.ofDays(1));
  }

  public static Instant anHourAgo() {
    return Instant.now().minus(Duration.ofHours(1));
  }

  public static Path trust(Path file, Authority... trusted) {
    write(file, Stream.of(trusted).map(authority -> authority.own).toList());
    return file;
  }

  /** It presents whatever the files hold. */
  public static LiveTls unchecked(TlsFiles files) {
    try {
      return new LiveTls(files, (chain, authorities) -> {});
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static SSLContext contextOf(TlsFiles files) throws GeneralSecurityException {
    LiveTls tls = unchecked(files);
    var context = SSLContext.getInstance("TLS");
    context.init(new KeyManager[] {tls.keys()}, new TrustManager[] {tls.trust()}, null);
    return context;
  }

  /** A {@link PrivateKey} is written bare, as Helm would. */
  public static void write(Path file, List<?> objects) {
    try (var pem = new JcaPEMWriter(Files.newBufferedWriter(file))) {
      for (Object object : objects) {
        pem.writeObject(object);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private X509Certificate sign(
      X500Name subject,
      KeyPair pair,
      Instant expiry,
      ASN1ObjectIdentifier extension,
      ASN1Encodable value) {
    try {
      var certificate =
          new JcaX509v3CertificateBuilder(
                  name,
                  BigInteger.valueOf(SERIALS.incrementAndGet()),
                  Date.from(Instant.now().minus(Duration.ofDays(1))),
                  Date.from(expiry),
                  subject,
                  pair.getPublic())
              .addExtension(extension, /* isCritical= */ false, value)
              .build(new JcaContentSignerBuilder("SHA256withECDSA").build(keys.getPrivate()));
      return new JcaX509CertificateConverter().getCertificate(certificate);
    } catch (IOException | OperatorCreationException | GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }

  private static KeyPair newKeys(String algorithm) {
    try {
      var generator = KeyPairGenerator.getInstance(algorithm);
      generator.initialize(algorithm.equals("RSA") ? 2048 : 256);
      return generator.generateKeyPair();
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }
}

package dev.lockstep.wire.tls;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.joining;

import dev.lockstep.wire.UserText;
import io.grpc.util.CertificateUtils;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.Signature;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.asn1.x509.SubjectPublicKeyInfo;
import org.bouncycastle.openssl.PEMException;
import org.bouncycastle.openssl.PEMKeyPair;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.openssl.jcajce.JcaPEMKeyConverter;

/** A file's text at one moment. A failure names the file, and never quotes from it. */
record PemFile(Path path, String text) {
  private static final int MAX_BYTES = 1 << 20;

  /**
   * These pick out the blocks: PEMParser skips or refuses those that are indented, joined, on one
   * line, or beside one that it cannot read.
   */
  private static final Pattern CERTIFICATE =
      Pattern.compile("-----BEGIN CERTIFICATE-----[^-]*(-----END CERTIFICATE-----)?");

  private static final Pattern KEY =
      Pattern.compile("-----BEGIN ((?:RSA |EC )?PRIVATE KEY)-----([A-Za-z0-9+/=\\s]+)-----END");

  static PemFile read(Path path) throws IOException {
    try (InputStream in = Files.newInputStream(path)) {
      return new PemFile(path, new String(in.readNBytes(MAX_BYTES), ISO_8859_1));
    } catch (NoSuchFileException e) {
      throw fault(path, "does not exist");
    } catch (AccessDeniedException e) {
      throw fault(path, "cannot be read: permission denied");
    } catch (IOException e) {
      throw fault(path, "cannot be read: " + e.getMessage());
    }
  }

  /** At least one. Other things in the file, such as the key, are skipped. */
  List<X509Certificate> certificates() throws IOException {
    String alone =
        CERTIFICATE.matcher(text).results().map(MatchResult::group).collect(joining("\n"));
    if (alone.isEmpty()) {
      throw fault(path, "holds no certificate in PEM form");
    }
    try {
      return List.of(
          CertificateUtils.getX509Certificates(
              new ByteArrayInputStream(alone.getBytes(ISO_8859_1))));
    } catch (CertificateException e) {
      throw fault(path, "holds a certificate that is cut short or damaged");
    }
  }

  PrivateKey keyOf(X509Certificate certificate) throws IOException {
    Matcher found = KEY.matcher(text);
    if (!found.find()) {
      throw fault(
          path,
          text.contains("ENCRYPTED")
              ? "holds an encrypted key. Decrypt it with `openssl pkey`"
              : "holds no private key in PEM form");
    }
    PublicKey known = certificate.getPublicKey();
    PrivateKeyInfo info = parseKey(found.group(1), found.group(2), known);
    try {
      PrivateKey key = new JcaPEMKeyConverter().getPrivateKey(info);
      if (arePair(key, known)) {
        return key;
      }
    } catch (GeneralSecurityException | PEMException ofAnotherKind) {
      // Reported below.
    }
    throw fault(path, "is not the key of the certificate");
  }

  private PrivateKeyInfo parseKey(String type, String base64, PublicKey known) throws IOException {
    String block = "-----BEGIN %1$s-----\n%2$s\n-----END %1$s-----".formatted(type, base64);
    try (var parser = new PEMParser(new StringReader(block))) {
      Object key = parser.readObject();
      if (key instanceof PEMKeyPair bare) {
        // Helm and cert-manager write these. A bare EC key need not name its curve.
        var algorithm = SubjectPublicKeyInfo.getInstance(known.getEncoded()).getAlgorithm();
        return new PrivateKeyInfo(algorithm, bare.getPrivateKeyInfo().parsePrivateKey());
      }
      return (PrivateKeyInfo) key;
    } catch (IOException | RuntimeException mayQuoteTheFile) {
      throw fault(path, "holds a key that is damaged");
    }
  }

  private static boolean arePair(PrivateKey key, PublicKey known) throws GeneralSecurityException {
    var signature =
        Signature.getInstance(
            switch (known.getAlgorithm()) {
              case "RSA" -> "SHA256withRSA";
              case "EC" -> "SHA256withECDSA";
              default -> known.getAlgorithm();
            });
    signature.initSign(key);
    // Java 17 verifies no EdDSA signature of an empty message.
    signature.update((byte) 0);
    byte[] signed = signature.sign();
    signature.initVerify(known);
    signature.update((byte) 0);
    return signature.verify(signed);
  }

  private static IOException fault(Path path, String predicate) {
    return new IOException(UserText.quote(path.toString()) + " " + predicate + ".");
  }

  @Override
  public String toString() {
    return path.toString();
  }
}

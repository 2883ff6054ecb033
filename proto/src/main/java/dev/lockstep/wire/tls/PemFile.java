package dev.lockstep.wire.tls;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.joining;

import com.google.common.io.ByteArrayDataOutput;
import com.google.common.io.ByteStreams;
import com.google.common.primitives.Bytes;
import dev.lockstep.wire.UserText;
import io.grpc.util.CertificateUtils;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.Signature;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A file's text at one moment. A failure names the file, and never quotes from it. */
record PemFile(Path path, String text) {
  private static final int MAX_BYTES = 1 << 20;
  private static final Pattern KEY =
      Pattern.compile("-----BEGIN ((?:RSA |EC )?)PRIVATE KEY-----([A-Za-z0-9+/=\\s]+)-----END");
  private static final byte[] VERSION_0 = {2, 1, 0};
  private static final int OCTET_STRING = 0x04;
  private static final int SEQUENCE = 0x30;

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

  /** At least one. Other things in the file, such as the key, are passed over. */
  List<X509Certificate> certificates() throws IOException {
    String alone =
        Pattern.compile("-----BEGIN CERTIFICATE-----[^-]*(-----END CERTIFICATE-----)?")
            .matcher(text)
            .results()
            .map(MatchResult::group)
            .collect(joining("\n"));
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
    try {
      byte[] der = Base64.getMimeDecoder().decode(found.group(2));
      var spec = new PKCS8EncodedKeySpec(found.group(1).isEmpty() ? der : asPkcs8(der, known));
      PrivateKey key = KeyFactory.getInstance(known.getAlgorithm()).generatePrivate(spec);
      if (arePair(key, known)) {
        return key;
      }
    } catch (GeneralSecurityException | IllegalArgumentException ofAnotherKind) {
      // Said below.
    }
    throw fault(path, "is not the key of the certificate");
  }

  /**
   * Helm and cert-manager write bare keys, which the JDK cannot read. What they lack, the
   * algorithm, is the first element of the public key.
   */
  private static byte[] asPkcs8(byte[] bareKey, PublicKey known) {
    byte[] info = known.getEncoded();
    int start = info[1] < 0 ? 2 + (info[1] & 0x7f) : 2;
    byte[] algorithm = Arrays.copyOfRange(info, start, start + 2 + info[start + 1]);
    return element(SEQUENCE, Bytes.concat(VERSION_0, algorithm, element(OCTET_STRING, bareKey)));
  }

  private static byte[] element(int tag, byte[] content) {
    ByteArrayDataOutput der = ByteStreams.newDataOutput();
    der.write(tag);
    if (content.length > 0xff) {
      der.write(0x82);
      der.write(content.length >> 8);
    } else if (content.length > 0x7f) {
      der.write(0x81);
    }
    der.write(content.length);
    der.write(content);
    return der.toByteArray();
  }

  private static boolean arePair(PrivateKey key, PublicKey known) throws GeneralSecurityException {
    var signature =
        Signature.getInstance(
            switch (key.getAlgorithm()) {
              case "RSA" -> "SHA256withRSA";
              case "EC" -> "SHA256withECDSA";
              default -> key.getAlgorithm();
            });
    signature.initSign(key);
    byte[] signed = signature.sign();
    signature.initVerify(known);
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

package dev.lockstep.wire.tls;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.lockstep.wire.UserText;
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
import java.util.ArrayList;
import java.util.List;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.asn1.x509.SubjectPublicKeyInfo;
import org.bouncycastle.cert.X509CertificateHolder;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.openssl.PEMEncryptedKeyPair;
import org.bouncycastle.openssl.PEMException;
import org.bouncycastle.openssl.PEMKeyPair;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.openssl.jcajce.JcaPEMKeyConverter;
import org.bouncycastle.pkcs.PKCS8EncryptedPrivateKeyInfo;
import org.bouncycastle.util.io.pem.PemObject;
import org.jspecify.annotations.Nullable;

/** A file's text at one moment. A failure names the file, and never quotes from it. */
record PemFile(Path path, String text) {
  private static final int MAX_BYTES = 1 << 20;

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
    var certificates = new ArrayList<X509Certificate>();
    try {
      for (Object block : blocks()) {
        if (block instanceof X509CertificateHolder certificate) {
          certificates.add(new JcaX509CertificateConverter().getCertificate(certificate));
        }
      }
    } catch (CertificateException e) {
      throw fault(path, "holds a certificate that is damaged");
    }
    if (certificates.isEmpty()) {
      throw fault(path, "holds no certificate in PEM form");
    }
    return certificates;
  }

  PrivateKey keyOf(X509Certificate certificate) throws IOException {
    PublicKey known = certificate.getPublicKey();
    PrivateKeyInfo info = privateKey(known);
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

  private PrivateKeyInfo privateKey(PublicKey known) throws IOException {
    for (Object block : blocks()) {
      if (block instanceof PrivateKeyInfo pkcs8) {
        return pkcs8;
      } else if (block instanceof PEMKeyPair bare) {
        // Helm and cert-manager write these. A bare EC key need not name its curve.
        var algorithm = SubjectPublicKeyInfo.getInstance(known.getEncoded()).getAlgorithm();
        return new PrivateKeyInfo(algorithm, bare.getPrivateKeyInfo().parsePrivateKey());
      } else if (block instanceof PEMEncryptedKeyPair
          || block instanceof PKCS8EncryptedPrivateKeyInfo) {
        throw fault(path, "holds an encrypted key. Decrypt it with `openssl pkey`");
      }
    }
    throw fault(path, "holds no private key in PEM form");
  }

  private List<Object> blocks() throws IOException {
    // The parser would silently skip a block whose marker does not begin a line, as in files that
    // were indented, saved with a byte-order mark, or joined without a newline.
    String lines = text.replaceAll("-----(BEGIN|END) ", "\n$0");
    var blocks = new ArrayList<Object>();
    try (var parser = new KnownBlocksParser(lines)) {
      for (Object block = parser.readObject(); block != null; block = parser.readObject()) {
        blocks.add(block);
      }
    } catch (IOException | RuntimeException mayQuoteTheFile) {
      throw fault(path, "holds a PEM block that is cut short or damaged");
    }
    return blocks;
  }

  /** Skips what is neither a key nor a certificate, such as DH parameters. */
  private static final class KnownBlocksParser extends PEMParser {
    KnownBlocksParser(String text) {
      super(new StringReader(text));
    }

    @Override
    public @Nullable PemObject readPemObject() throws IOException {
      PemObject block;
      do {
        block = super.readPemObject();
      } while (block != null && !getSupportedTypes().contains(block.getType()));
      return block;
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

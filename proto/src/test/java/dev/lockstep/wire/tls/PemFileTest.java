package dev.lockstep.wire.tls;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.IOException;
import java.io.StringWriter;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import java.util.Map;
import org.bouncycastle.asn1.pkcs.EncryptedPrivateKeyInfo;
import org.bouncycastle.asn1.pkcs.PKCSObjectIdentifiers;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.AlgorithmIdentifier;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.openssl.jcajce.JcaPEMWriter;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.bouncycastle.util.io.pem.PemObject;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PemFileTest {
  @TempDir Path directory;

  private record Identity(KeyPair keys, X509Certificate certificate) {
    static Identity generate(String algorithm) throws Exception {
      KeyPair keys = KeyPairGenerator.getInstance(algorithm).generateKeyPair();
      var name = new X500Name("CN=test");
      Date epoch = Date.from(Instant.EPOCH);
      String signature =
          Map.of("EC", "SHA256withECDSA", "RSA", "SHA256withRSA")
              .getOrDefault(algorithm, algorithm);
      var signed =
          new JcaX509v3CertificateBuilder(
                  name, BigInteger.ONE, epoch, epoch, name, keys.getPublic())
              .build(new JcaContentSignerBuilder(signature).build(keys.getPrivate()));
      return new Identity(keys, new JcaX509CertificateConverter().getCertificate(signed));
    }

    String bareKey() throws IOException {
      return pem(keys.getPrivate());
    }

    String pkcs8Key() throws IOException {
      return pem(new PemObject("PRIVATE KEY", keys.getPrivate().getEncoded()));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"RSA", "EC", "Ed25519"})
  void aKeyLoadsBareOrAsPkcs8ButOnlyForItsOwnCertificate(String algorithm) throws Exception {
    var own = Identity.generate(algorithm);
    X509Certificate other = Identity.generate("EC").certificate();

    for (String text : List.of(own.bareKey(), own.pkcs8Key())) {
      PemFile file = file(text);
      assertThat(file.keyOf(own.certificate())).isEqualTo(own.keys().getPrivate());
      assertThatIOException()
          .isThrownBy(() -> file.keyOf(other))
          .withMessageEndingWith("is not the key of the certificate.");
    }
  }

  @Test
  void noBlockIsLostHoweverTheFileWasSavedOrJoined() throws Exception {
    var first = Identity.generate("EC");
    var second = Identity.generate("EC");
    List<String> blocks =
        List.of(
            pem(first.certificate()),
            pem(new PemObject("DH PARAMETERS", new byte[8])),
            first.pkcs8Key(),
            pem(second.certificate()));
    String plain = String.join("", blocks);

    for (String text :
        List.of(
            plain,
            plain.replace("\n", "\r\n"),
            plain.replace("\n", "\r"),
            plain.indent(4),
            "\ufeff" + String.join("\ufeff", blocks),
            String.join("subject=CN=test\n", blocks),
            plain.replace("-----\n-----", "----------"))) {
      assertThat(file(text).certificates())
          .containsExactly(first.certificate(), second.certificate());
      assertThat(file(text).keyOf(first.certificate())).isEqualTo(first.keys().getPrivate());
    }
  }

  @Test
  void aKeyLoadsFromOneLineAndBesideTextThatIsNoValidBlock() throws Exception {
    var own = Identity.generate("EC");
    String key = own.pkcs8Key();

    for (String text :
        List.of(
            key.replace("\n", ""),
            key.replace("\n", " "),
            "# Starts with -----BEGIN PRIVATE KEY-----, as below.\n" + key,
            pem(own.certificate()).substring(0, 80) + "\n" + key)) {
      assertThat(file(text).keyOf(own.certificate())).isEqualTo(own.keys().getPrivate());
    }
  }

  @Test
  void onlyBlocksOfTheTypeCertificateAreTrusted() throws Exception {
    X509Certificate trusted = Identity.generate("EC").certificate();
    String other =
        pem(new PemObject("X509 CERTIFICATE", Identity.generate("EC").certificate().getEncoded()));

    assertThat(file(other + pem(trusted)).certificates()).containsExactly(trusted);
  }

  @Test
  void anUnusableKeyIsRefusedWithItsCauseAndIsNeverQuoted() throws Exception {
    var own = Identity.generate("EC");
    var encrypted =
        new EncryptedPrivateKeyInfo(
            new AlgorithmIdentifier(PKCSObjectIdentifiers.id_PBES2), new byte[16]);
    String headers =
        "-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC," + "0".repeat(32) + "\n\n";
    String isEncrypted = "holds an encrypted key. Decrypt it with `openssl pkey`";
    String noKey = "holds no private key in PEM form";

    assertRefused(
        own, pem(new PemObject("ENCRYPTED PRIVATE KEY", encrypted.getEncoded())), isEncrypted);
    assertRefused(own, own.bareKey().replaceFirst("-----\n", headers), isEncrypted);
    assertRefused(own, own.pkcs8Key().substring(0, 60), noKey);
    assertRefused(own, own.pkcs8Key().replaceFirst("\nM", "\n?"), noKey);
    assertRefused(
        own,
        pem(new PemObject("PRIVATE KEY", "secret".getBytes(UTF_8))),
        "holds a key that is damaged");
    assertRefused(own, pem(own.certificate()), noKey);
  }

  private void assertRefused(Identity own, String text, String cause) throws IOException {
    PemFile file = file(text);
    assertThatIOException()
        .isThrownBy(() -> file.keyOf(own.certificate()))
        .withMessage("\"%s\" %s.", file.path(), cause)
        .withNoCause();
  }

  private PemFile file(String text) throws IOException {
    return PemFile.read(Files.writeString(directory.resolve("file.pem"), text));
  }

  private static String pem(Object content) throws IOException {
    var text = new StringWriter();
    try (var writer = new JcaPEMWriter(text)) {
      writer.writeObject(content);
    }
    return text.toString();
  }
}

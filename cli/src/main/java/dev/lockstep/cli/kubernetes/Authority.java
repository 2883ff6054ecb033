package dev.lockstep.cli.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.temporal.ChronoUnit.SECONDS;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.StringReader;
import java.io.StringWriter;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.PrivateKey;
import java.security.SecureRandom;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.ECGenParameterSpec;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Date;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import javax.security.auth.x500.X500Principal;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.asn1.x509.AuthorityKeyIdentifier;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.ExtendedKeyUsage;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.asn1.x509.KeyPurposeId;
import org.bouncycastle.asn1.x509.KeyUsage;
import org.bouncycastle.asn1.x509.SubjectKeyIdentifier;
import org.bouncycastle.cert.X509v3CertificateBuilder;
import org.bouncycastle.cert.jcajce.JcaX509CertificateHolder;
import org.bouncycastle.cert.jcajce.JcaX509ExtensionUtils;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.openssl.PEMKeyPair;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.openssl.jcajce.JcaPEMKeyConverter;
import org.bouncycastle.openssl.jcajce.JcaPEMWriter;
import org.bouncycastle.openssl.jcajce.JcaPKCS8Generator;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;

/** A certificate authority that issues certificates, and tells which need issuing again. */
@SuppressWarnings("JavaUtilDate") // X.509's APIs take no other.
final class Authority {
  /** A certificate and its key, in PEM form. */
  record Credentials(String certificate, String key) {}

  private static final Duration OWN_LIFETIME = Duration.ofDays(7300);

  /** Another machine's clock may be behind. */
  private static final Duration BACKDATING = Duration.ofHours(1);

  private static final SecureRandom RANDOM = new SecureRandom();

  private final X509Certificate certificate;
  private final PrivateKey key;

  Authority(Credentials own) throws IOException, GeneralSecurityException {
    certificate = parse(own.certificate());
    key = parseKey(own.key());
  }

  static Credentials generate(Instant now) throws IOException, GeneralSecurityException {
    KeyPair keys = newKeys();
    // Its name is unique, so that it can stand beside an earlier one while that is replaced.
    var name = new X500Principal("CN=Lockstep authority %08x".formatted(RANDOM.nextInt()));
    X509v3CertificateBuilder draft =
        draft(name, name, keys, now, OWN_LIFETIME)
            .addExtension(Extension.basicConstraints, true, new BasicConstraints(true))
            .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.keyCertSign));
    return sign(draft, keys.getPrivate(), keys);
  }

  Credentials issue(Subject subject, Instant now, Duration lifetime)
      throws IOException, GeneralSecurityException {
    KeyPair keys = newKeys();
    KeyPurposeId[] purposes =
        subject.server()
            ? new KeyPurposeId[] {KeyPurposeId.id_kp_serverAuth, KeyPurposeId.id_kp_clientAuth}
            : new KeyPurposeId[] {KeyPurposeId.id_kp_clientAuth};
    X509v3CertificateBuilder draft =
        draft(certificate.getSubjectX500Principal(), nameOf(subject), keys, now, lifetime)
            .addExtension(Extension.basicConstraints, true, new BasicConstraints(false))
            .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.digitalSignature))
            .addExtension(Extension.extendedKeyUsage, false, new ExtendedKeyUsage(purposes));
    var ownId =
        SubjectKeyIdentifier.fromExtensions(
            new JcaX509CertificateHolder(certificate).getExtensions());
    if (ownId != null) {
      draft.addExtension(
          Extension.authorityKeyIdentifier,
          false,
          new AuthorityKeyIdentifier(ownId.getKeyIdentifier()));
    }
    Optional<GeneralNames> alternatives = alternativeNamesOf(subject);
    if (alternatives.isPresent()) {
      draft.addExtension(Extension.subjectAlternativeName, false, alternatives.get());
    }
    Credentials issued = sign(draft, key, keys);
    // Fails if the authority's key is not that of its certificate.
    parse(issued.certificate()).verify(certificate.getPublicKey());
    return issued;
  }

  /** Whether it is what {@link #issue} would give, with over a third of its life left. */
  boolean isCurrent(String pem, Subject subject, Instant now, Duration lifetime) {
    try {
      X509Certificate found = parse(pem);
      found.verify(certificate.getPublicKey());
      Instant end = found.getNotAfter().toInstant();
      GeneralNames alternatives =
          GeneralNames.fromExtensions(
              new JcaX509CertificateHolder(found).getExtensions(),
              Extension.subjectAlternativeName);
      return found.getSubjectX500Principal().equals(nameOf(subject))
          && Objects.equals(alternatives, alternativeNamesOf(subject).orElse(null))
          && found.getNotBefore().toInstant().plus(BACKDATING).plus(lifetime).equals(end)
          && now.isBefore(end.minus(lifetime.dividedBy(3)));
    } catch (GeneralSecurityException damagedOrForeign) {
      return false;
    }
  }

  private static X500Principal nameOf(Subject subject) {
    return new X500Principal("CN=" + subject.commonName());
  }

  private static Optional<GeneralNames> alternativeNamesOf(Subject subject) {
    List<GeneralName> names = new ArrayList<>();
    subject.dnsNames().forEach(name -> names.add(new GeneralName(GeneralName.dNSName, name)));
    if (subject.server()) {
      names.add(new GeneralName(GeneralName.iPAddress, "127.0.0.1"));
    }
    return names.isEmpty()
        ? Optional.empty()
        : Optional.of(new GeneralNames(names.toArray(GeneralName[]::new)));
  }

  private static KeyPair newKeys() throws GeneralSecurityException {
    var generator = KeyPairGenerator.getInstance("EC");
    generator.initialize(new ECGenParameterSpec("secp256r1"));
    return generator.generateKeyPair();
  }

  private static X509v3CertificateBuilder draft(
      X500Principal issuer, X500Principal subject, KeyPair keys, Instant now, Duration lifetime)
      throws IOException, GeneralSecurityException {
    Instant start = now.truncatedTo(SECONDS);
    return new JcaX509v3CertificateBuilder(
            issuer,
            new BigInteger(127, RANDOM).add(BigInteger.ONE),
            Date.from(start.minus(BACKDATING)),
            Date.from(start.plus(lifetime)),
            subject,
            keys.getPublic())
        .addExtension(
            Extension.subjectKeyIdentifier,
            false,
            new JcaX509ExtensionUtils().createSubjectKeyIdentifier(keys.getPublic()));
  }

  private static Credentials sign(X509v3CertificateBuilder draft, PrivateKey signer, KeyPair keys)
      throws IOException, GeneralSecurityException {
    String algorithm = signer.getAlgorithm().equals("RSA") ? "SHA256withRSA" : "SHA256withECDSA";
    try {
      return new Credentials(
          pem(draft.build(new JcaContentSignerBuilder(algorithm).build(signer))),
          pem(new JcaPKCS8Generator(keys.getPrivate(), null)));
    } catch (OperatorCreationException e) {
      throw new GeneralSecurityException("The authority's key is neither RSA nor EC.", e);
    }
  }

  private static String pem(Object object) throws IOException {
    var text = new StringWriter();
    try (var writer = new JcaPEMWriter(text)) {
      writer.writeObject(object);
    }
    return text.toString();
  }

  static X509Certificate parse(String pem) throws GeneralSecurityException {
    return (X509Certificate)
        CertificateFactory.getInstance("X.509")
            .generateCertificate(new ByteArrayInputStream(pem.getBytes(UTF_8)));
  }

  private static PrivateKey parseKey(String pem) throws IOException {
    try (var parser = new PEMParser(new StringReader(pem))) {
      for (Object block = parser.readObject(); block != null; block = parser.readObject()) {
        // The chart of 0.1.0 wrote the first form.
        if (block instanceof PEMKeyPair pair) {
          return new JcaPEMKeyConverter().getPrivateKey(pair.getPrivateKeyInfo());
        } else if (block instanceof PrivateKeyInfo info) {
          return new JcaPEMKeyConverter().getPrivateKey(info);
        }
      }
    }
    throw new IOException("It has no unencrypted private key in PEM form.");
  }
}

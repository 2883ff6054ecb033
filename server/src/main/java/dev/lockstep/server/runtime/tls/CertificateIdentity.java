package dev.lockstep.server.runtime.tls;

import com.google.common.collect.ImmutableSet;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import javax.naming.InvalidNameException;
import javax.naming.ldap.LdapName;
import javax.naming.ldap.Rdn;

/**
 * Whom a trusted certificate names.
 *
 * @param commonName empty if it has none, or several
 * @param nodes empty unless it is a node's
 */
public record CertificateIdentity(String commonName, Set<String> nodes) {
  /** Under a top-level domain for which no public authority issues certificates. */
  static final String NODE_SUFFIX = ".node.lockstep.internal";

  private static final Integer DNS_NAME = 2;

  static CertificateIdentity of(X509Certificate certificate) throws CertificateException {
    Collection<List<?>> alternatives =
        Objects.requireNonNullElse(certificate.getSubjectAlternativeNames(), List.of());
    Set<String> nodes =
        alternatives.stream()
            .filter(name -> name.get(0).equals(DNS_NAME))
            .map(name -> name.get(1).toString())
            .filter(name -> name.endsWith(NODE_SUFFIX))
            .map(name -> name.substring(0, name.length() - NODE_SUFFIX.length()))
            .collect(ImmutableSet.toImmutableSet());
    return new CertificateIdentity(commonNameOf(certificate), nodes);
  }

  public boolean isNode() {
    return !nodes.isEmpty();
  }

  private static String commonNameOf(X509Certificate certificate) throws CertificateException {
    try {
      List<Rdn> names =
          new LdapName(certificate.getSubjectX500Principal().getName())
              .getRdns().stream().filter(part -> part.getType().equalsIgnoreCase("CN")).toList();
      return names.size() == 1 && names.get(0).getValue() instanceof String name ? name : "";
    } catch (InvalidNameException e) {
      throw new CertificateException(e);
    }
  }
}

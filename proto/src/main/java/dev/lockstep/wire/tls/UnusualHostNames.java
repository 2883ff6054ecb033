package dev.lockstep.wire.tls;

import com.google.common.base.Ascii;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.Collection;
import java.util.List;
import java.util.regex.Pattern;

/**
 * Matches the host names that resolve, but that the JDK finds in no certificate: those with an
 * underscore, as Compose gives its containers, or with a label that begins or ends in a hyphen.
 */
final class UnusualHostNames {
  private static final Pattern UNUSUAL = Pattern.compile("_|(^|\\.)-|-(\\.|$)");
  private static final Integer DNS_NAME = 2;

  private UnusualHostNames() {}

  static boolean includes(String host) {
    return UNUSUAL.matcher(host).find();
  }

  /** A wildcard stands for the whole of the first label, and for no more. */
  static void check(String host, X509Certificate certificate) throws CertificateException {
    int firstDot = host.indexOf('.');
    List<String> accepted =
        firstDot > 0 ? List.of(host, "*" + host.substring(firstDot)) : List.of(host);
    Collection<List<?>> names = certificate.getSubjectAlternativeNames();
    if (names == null
        || names.stream()
            .filter(name -> name.get(0).equals(DNS_NAME))
            .map(name -> name.get(1).toString())
            .noneMatch(name -> accepted.stream().anyMatch(a -> Ascii.equalsIgnoreCase(a, name)))) {
      throw new CertificateException(
          "No subject alternative DNS name matching " + host + " found.");
    }
  }
}

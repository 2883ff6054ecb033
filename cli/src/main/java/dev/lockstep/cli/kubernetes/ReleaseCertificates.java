package dev.lockstep.cli.kubernetes;

import dev.lockstep.cli.kubernetes.Authority.Credentials;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;

/** Brings the Secrets of one release of the chart up to date. It never replaces the authority. */
final class ReleaseCertificates {
  private static final String TRUSTED = "ca.crt";

  /** Each has a Secret of its own. A node's name gives the first every right. */
  private static final Map<String, Subject> CLIENTS =
      Map.of(
          "admin", new Subject("Lockstep admin", List.of("admin.node.lockstep.internal"), false),
          "metrics", new Subject("lockstep-metrics", List.of(), false),
          "backup", new Subject("lockstep-backup", List.of(), false));

  private final Secrets secrets;
  private final String name;
  private final Instant now;
  private final Consumer<String> log;

  /** The name of each Secret begins with {@code name}. */
  ReleaseCertificates(Secrets secrets, String name, Instant now, Consumer<String> log) {
    this.secrets = secrets;
    this.name = name;
    this.now = now;
    this.log = log;
  }

  /** Creates the authority, unless there is one or there are signs that there was. */
  void ensureAuthority() throws IOException, GeneralSecurityException {
    String authority = name + "-authority";
    // The chart of 0.1.0 rendered this one. Its pods and clients still mount it.
    String shared = name + "-tls";
    if (secrets.read(shared).isPresent()) {
      secrets.keep(shared);
    }
    if (secrets.read(authority).isPresent()) {
      secrets.keep(authority);
      return;
    }
    for (String issued : List.of(shared, name + "-pods-tls", name + "-admin-tls")) {
      if (secrets.read(issued).isPresent()) {
        throw new IOException(
            ("The Secret %s is missing, but %s exists, and whoever uses that would not trust a new"
                    + " authority. Restore the first, or to start afresh, delete the second.")
                .formatted(authority, issued));
      }
    }
    Credentials made = Authority.generate(now);
    secrets.createImmutable(
        authority, Map.of("tls.crt", made.certificate(), "tls.key", made.key()));
    log.accept("Created an authority in the Secret " + authority + ".");
  }

  /** Issues the certificates that are missing, outdated or due, and leaves the rest. */
  void issue(Map<String, Subject> pods, Duration lifetime)
      throws IOException, GeneralSecurityException {
    String source = name + "-authority";
    Map<String, String> own =
        secrets
            .read(source)
            .orElseThrow(
                () -> new IOException("The Secret " + source + " is missing. Restore it."));
    var credentials =
        new Credentials(own.getOrDefault("tls.crt", ""), own.getOrDefault("tls.key", ""));
    Authority authority;
    try {
      authority = new Authority(credentials);
    } catch (IOException | GeneralSecurityException e) {
      throw new IOException(
          "The Secret %s needs a CA in tls.crt and tls.key. %s".formatted(source, e.getMessage()),
          e);
    }
    update(name + "-pods-tls", pods, authority, credentials.certificate(), lifetime);
    for (Map.Entry<String, Subject> client : CLIENTS.entrySet()) {
      String secret = name + "-" + client.getKey() + "-tls";
      update(
          secret, Map.of("tls", client.getValue()), authority, credentials.certificate(), lifetime);
    }
  }

  /** Each subject has the files KEY.crt and KEY.key. */
  private void update(
      String secret,
      Map<String, Subject> subjects,
      Authority authority,
      String trusted,
      Duration lifetime)
      throws IOException, GeneralSecurityException {
    Map<String, String> before = secrets.read(secret).orElse(Map.of());
    var after = new TreeMap<>(Map.of(TRUSTED, trusted));
    int issued = 0;
    for (Map.Entry<String, Subject> subject : subjects.entrySet()) {
      String certificate = subject.getKey() + ".crt";
      String key = subject.getKey() + ".key";
      Optional<Credentials> current =
          Optional.ofNullable(before.get(key))
              .map(found -> new Credentials(before.getOrDefault(certificate, ""), found))
              .filter(
                  old -> authority.isCurrent(old.certificate(), subject.getValue(), now, lifetime));
      Credentials chosen =
          current.isPresent() ? current.get() : authority.issue(subject.getValue(), now, lifetime);
      issued += current.isPresent() ? 0 : 1;
      after.put(certificate, chosen.certificate());
      after.put(key, chosen.key());
    }
    if (!after.equals(before)) {
      secrets.write(secret, after);
    }
    log.accept("%s: issued %d, kept %d.".formatted(secret, issued, subjects.size() - issued));
  }
}

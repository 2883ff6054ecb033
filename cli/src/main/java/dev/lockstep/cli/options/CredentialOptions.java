package dev.lockstep.cli.options;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.client.Lockstep;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/**
 * How a client command knows the nodes, and is known to them. No flag takes a token: ps would show
 * it.
 */
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
final class CredentialOptions {
  private static final int MAX_TOKEN_BYTES = 1024;

  @Spec(Spec.Target.MIXEE)
  private CommandSpec command;

  @Option(
      names = "--tls-ca",
      paramLabel = "FILE",
      description = "Use TLS, and trust this authority. Default: LOCKSTEP_TLS_CA.")
  private @Nullable Path authorities;

  @Option(
      names = "--tls-cert",
      paramLabel = "FILE",
      description = "A client certificate. Default: LOCKSTEP_TLS_CERT.")
  private @Nullable Path certificate;

  @Option(
      names = "--tls-key",
      paramLabel = "FILE",
      description = "Its private key. Default: LOCKSTEP_TLS_KEY.")
  private @Nullable Path key;

  @Option(
      names = "--token-file",
      paramLabel = "FILE",
      description = "Holds a token. Default: LOCKSTEP_TOKEN_FILE, or the token in LOCKSTEP_TOKEN.")
  private @Nullable Path tokenFile;

  void applyTo(Lockstep.Builder client) {
    Optional<Path> trusted = find(authorities, "--tls-ca", "LOCKSTEP_TLS_CA");
    Optional<Path> own = find(certificate, "--tls-cert", "LOCKSTEP_TLS_CERT");
    Optional<Path> ownKey = find(key, "--tls-key", "LOCKSTEP_TLS_KEY");
    Optional<String> token =
        flag(tokenFile, "--token-file").map(CredentialOptions::read).or(this::tokenOfEnvironment);
    UsageException.check(
        own.isPresent() == ownKey.isPresent(), "Give both --tls-cert and --tls-key.");
    UsageException.check(
        trusted.isPresent() || (own.isEmpty() && token.isEmpty()),
        "A token or a certificate is sent only over TLS. Give --tls-ca, or set LOCKSTEP_TLS_CA.");
    trusted.ifPresent(client::tls);
    own.ifPresent(file -> client.certificate(file, ownKey.orElseThrow()));
    token.ifPresent(client::token);
  }

  /** None beside --tls-cert: a node would take the token's caller for the one that was named. */
  private Optional<String> tokenOfEnvironment() {
    if (flag(certificate, "--tls-cert").isPresent()) {
      return Optional.empty();
    }
    return variable("LOCKSTEP_TOKEN_FILE")
        .map(file -> read(Path.of(file)))
        .or(() -> variable("LOCKSTEP_TOKEN"));
  }

  private Optional<Path> find(@Nullable Path given, String flag, String variable) {
    return flag(given, flag).or(() -> variable(variable).map(Path::of));
  }

  private Optional<Path> flag(@Nullable Path given, String name) {
    return Optional.ofNullable(given).or(() -> OuterOptions.find(command, name));
  }

  private static Optional<String> variable(String name) {
    return Optional.ofNullable(System.getenv(name)).filter(value -> !value.isEmpty());
  }

  private static String read(Path file) {
    UsageException.check(
        !file.toString().matches("lst_\\w{81}"),
        "Give a file that holds the token, or put the token in LOCKSTEP_TOKEN.");
    try (InputStream in = Files.newInputStream(file)) {
      String token = new String(in.readNBytes(MAX_TOKEN_BYTES), UTF_8).strip();
      if (token.isEmpty()) {
        throw new IOException("it is empty");
      }
      return token;
    } catch (IOException e) {
      throw CommandFailure.cannot("read the token in", file, e);
    }
  }
}

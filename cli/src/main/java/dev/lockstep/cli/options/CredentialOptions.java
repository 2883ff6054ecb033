package dev.lockstep.cli.options;

import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.cli.terminal.Terminal;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.TokenFile;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;

/** A client command's TLS files and token. No flag takes a token: ps would show it. */
final class CredentialOptions {

  @Option(
      names = "--tls-ca",
      paramLabel = "FILE",
      description = "Use TLS, and trust this certificate authority. Default: LOCKSTEP_TLS_CA.")
  @Nullable Path authorities;

  @Option(
      names = "--tls-cert",
      paramLabel = "FILE",
      description = "A client certificate. Default: LOCKSTEP_TLS_CERT.")
  @Nullable Path certificate;

  @Option(
      names = "--tls-key",
      paramLabel = "FILE",
      description = "Its private key. Default: LOCKSTEP_TLS_KEY.")
  @Nullable Path key;

  @Option(
      names = "--token-file",
      paramLabel = "FILE",
      description =
          "A file with a token or a JWT. Default: LOCKSTEP_TOKEN_FILE, or the token in LOCKSTEP_TOKEN.")
  @Nullable Path tokenFile;

  static void applyTo(Lockstep.Builder client, CommandSpec command) {
    Optional<Path> trusted = find(command, "--tls-ca", "LOCKSTEP_TLS_CA");
    Optional<Path> own = find(command, "--tls-cert", "LOCKSTEP_TLS_CERT");
    Optional<Path> ownKey = find(command, "--tls-key", "LOCKSTEP_TLS_KEY");
    Optional<Supplier<String>> token =
        SharedOptions.<Path>find(command, "--token-file")
            .map(CredentialOptions::read)
            .or(() -> tokenOfEnvironment(command));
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
  private static Optional<Supplier<String>> tokenOfEnvironment(CommandSpec command) {
    if (SharedOptions.find(command, "--tls-cert").isPresent()) {
      return Optional.empty();
    }
    Terminal terminal = Terminal.of(command);
    return terminal
        .variable("LOCKSTEP_TOKEN_FILE")
        .map(file -> read(Path.of(file)))
        .or(() -> terminal.variable("LOCKSTEP_TOKEN").map(token -> () -> token));
  }

  private static Optional<Path> find(CommandSpec command, String flag, String variable) {
    return SharedOptions.<Path>find(command, flag)
        .or(() -> Terminal.of(command).variable(variable).map(Path::of));
  }

  private static Supplier<String> read(Path file) {
    UsageException.check(
        !file.toString().matches("lst_\\w{81}|eyJ[\\w-]+\\.eyJ[\\w-]+\\.[\\w-]+"),
        "Give a file that holds the token, or put the token in LOCKSTEP_TOKEN.");
    try {
      return TokenFile.of(file);
    } catch (UncheckedIOException e) {
      throw CommandFailure.cannot("read the token in", file, Objects.requireNonNull(e.getCause()));
    }
  }
}

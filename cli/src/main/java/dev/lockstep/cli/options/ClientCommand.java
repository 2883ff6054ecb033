package dev.lockstep.cli.options;

import dev.lockstep.cli.logging.Logging;
import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.client.Lockstep;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** A command that connects to a cluster, with the options that all of those take. */
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
public abstract class ClientCommand extends BaseCommand {
  private static final String VARIABLE = "LOCKSTEP_SERVERS";
  private static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(30);
  private static final Duration MAX_TIMEOUT = Duration.ofDays(365);

  @Option(
      names = "--servers",
      paramLabel = "HOST:PORT,...",
      description = "Nodes of the cluster. Default: LOCKSTEP_SERVERS, or else the dev cluster.")
  @Nullable String servers;

  @Option(
      names = "--timeout",
      paramLabel = "DURATION",
      description = "How long to keep trying a cluster that does not answer. Default: 30s.")
  @Nullable Duration timeout;

  @Mixin CredentialOptions credentials;
  @Mixin protected JsonOption json;

  protected Lockstep connect() {
    Logging.silence();
    checkVariables(terminal().environment());
    Lockstep.Builder client = Lockstep.builder().timeout(timeout());
    Optional<String> flag = SharedOptions.find(command, "--servers");
    try {
      client.servers(serverAddresses());
    } catch (IllegalArgumentException e) {
      throw new UsageException(flag.isPresent() ? "--servers" : VARIABLE, e);
    }
    CredentialOptions.applyTo(client, command);
    try {
      return client.build();
    } catch (IllegalArgumentException unusableFile) {
      throw new CommandFailure("Cannot use the TLS files. " + unusableFile.getMessage());
    }
  }

  /** With a mistyped LOCKSTEP_SERVERS, a command would act on another cluster than was meant. */
  static void checkVariables(Map<String, String> environment) {
    EnvironmentCheck.refuseNearMisses(
        environment,
        List.of(
            VARIABLE,
            "LOCKSTEP_TLS_CA",
            "LOCKSTEP_TLS_CERT",
            "LOCKSTEP_TLS_KEY",
            "LOCKSTEP_TOKEN_FILE",
            "LOCKSTEP_TOKEN",
            "LOCKSTEP_JAVA_OPTS"));
  }

  protected Duration timeout() {
    Duration chosen = SharedOptions.<Duration>find(command, "--timeout").orElse(DEFAULT_TIMEOUT);
    UsageException.check(
        !chosen.isZero() && chosen.compareTo(MAX_TIMEOUT) <= 0,
        "--timeout must be from 1ms to 365d.");
    return chosen;
  }

  public String serverAddresses() {
    return SharedOptions.<String>find(command, "--servers")
        .or(() -> terminal().variable(VARIABLE))
        .orElseGet(
            () -> Addresses.list(3, node -> Addresses.grpc(Addresses.DEFAULT_BASE_PORT, node)));
  }
}

package dev.lockstep.cli;

import static java.util.Map.entry;

import com.google.common.collect.ImmutableMap;
import dev.lockstep.cli.options.Addresses;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import picocli.CommandLine.Model.CommandSpec;

/** What to tell someone who gives this command the options or the port of Kafka's tools. */
final class KafkaHints {
  /** The advice is given only by a command that has this option or subcommand. */
  private record Equivalent(String name, String advice) {}

  private static final Equivalent SERVERS =
      new Equivalent(
          "--servers",
          "--servers with the nodes' gRPC addresses, such as "
              + Addresses.grpc(Addresses.DEFAULT_BASE_PORT, 1));
  private static final Equivalent CREDENTIALS =
      new Equivalent("--tls-ca", "--tls-ca, and --token-file or --tls-cert and --tls-key");

  private static final ImmutableMap<String, Equivalent> EQUIVALENTS =
      ImmutableMap.ofEntries(
          entry("--bootstrap-server", SERVERS),
          entry("--bootstrap-servers", SERVERS),
          entry("--broker-list", SERVERS),
          entry("--command-config", CREDENTIALS),
          entry("--producer.config", CREDENTIALS),
          entry("--consumer.config", CREDENTIALS),
          entry("--from-beginning", new Equivalent("--from", "--from beginning, the default")),
          entry("--max-messages", option("--count")),
          entry("--isolation-level", option("--isolation")),
          entry("--replication-factor", option("--replicas")),
          entry("--config", option("--set")),
          entry("--add-config", option("--set")),
          entry("--delete-config", option("--reset")),
          entry("--create", subcommand("create")),
          entry("--list", subcommand("list")),
          entry("--describe", subcommand("describe")),
          entry("--alter", subcommand("alter")),
          entry("--delete", subcommand("delete")),
          entry("--reset-offsets", subcommand("reset")));

  private static final Pattern KAFKA_PORT = Pattern.compile(":909[2-4]\\b");

  private KafkaHints() {}

  /** One line for each of Kafka's options among the arguments that the command did not know. */
  static List<String> forOptions(List<String> unknown, CommandSpec command) {
    return unknown.stream()
        .map(argument -> argument.replaceFirst("=.*", ""))
        .distinct()
        .flatMap(
            option ->
                adviceOn(option, command)
                    .map(advice -> "In place of Kafka's %s, give %s.".formatted(option, advice))
                    .stream())
        .toList();
  }

  /** For addresses at which no node has answered. */
  static Optional<String> forServers(String servers) {
    return KAFKA_PORT.matcher(servers).find()
        ? Optional.of("That may be a port for Kafka's clients. Give " + SERVERS.advice() + ".")
        : Optional.empty();
  }

  private static Optional<String> adviceOn(String option, CommandSpec command) {
    if (option.equals("--topic") && takesTopic(command)) {
      return Optional.of("the topic's name alone");
    }
    return Optional.ofNullable(EQUIVALENTS.get(option))
        .filter(
            ours ->
                command.optionsMap().containsKey(ours.name())
                    || command.subcommands().containsKey(ours.name()))
        .map(Equivalent::advice);
  }

  private static boolean takesTopic(CommandSpec command) {
    return command.positionalParameters().stream()
        .anyMatch(
            parameter ->
                parameter.paramLabel().equals("TOPIC")
                    || command.qualifiedName().startsWith("lockstep topic "));
  }

  private static Equivalent option(String name) {
    return new Equivalent(name, name);
  }

  private static Equivalent subcommand(String name) {
    return new Equivalent(name, "the subcommand " + name);
  }
}

package dev.lockstep.cli.node;

import static dev.lockstep.cli.options.Addresses.DEFAULT_BASE_PORT;

import com.google.common.base.Splitter;
import com.google.common.net.HostAndPort;
import dev.lockstep.cli.logging.LogFormat;
import dev.lockstep.cli.logging.Logging;
import dev.lockstep.cli.options.Addresses;
import dev.lockstep.cli.options.EnvironmentCheck;
import dev.lockstep.cli.options.Units;
import dev.lockstep.cli.options.UsageException;
import dev.lockstep.server.runtime.config.BackgroundConfig;
import dev.lockstep.server.runtime.config.CallerLimits;
import dev.lockstep.server.runtime.config.KafkaConfig;
import dev.lockstep.server.runtime.config.MonitoringConfig;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.runtime.config.OidcConfig;
import dev.lockstep.server.runtime.config.SecurityConfig;
import dev.lockstep.server.runtime.config.Tuning;
import dev.lockstep.wire.net.HostPorts;
import dev.lockstep.wire.tls.TlsFiles;
import java.nio.file.Path;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the user asked of a node. A flag beats a variable, which beats the config file. */
final class NodeSettings {
  private static final List<String> VARIABLES =
      Stream.concat(
              Stream.of(Setting.values()).map(Setting::variable),
              Stream.of("LOCKSTEP_CONFIG", "LOCKSTEP_JAVA_OPTS"))
          .toList();

  private final Map<Setting, SettingValue> values = new EnumMap<>(Setting.class);

  NodeSettings(
      Map<Setting, String> flags, Map<String, String> environment, @Nullable Path configFlag) {
    EnvironmentCheck.refuseNearMisses(environment, VARIABLES);
    String configVariable = environment.getOrDefault("LOCKSTEP_CONFIG", "");
    if (configFlag != null) {
      values.putAll(ConfigFile.read(configFlag));
    } else if (!configVariable.isEmpty()) {
      values.putAll(ConfigFile.read(Path.of(configVariable)));
    }
    for (Setting setting : Setting.values()) {
      String variable = environment.getOrDefault(setting.variable(), "");
      if (!variable.isEmpty()) {
        values.put(setting, SettingValue.written(setting, variable, setting.variable()));
      }
    }
    flags.forEach((setting, text) -> values.put(setting, new SettingValue(text, setting.flag())));
  }

  Map<Setting, SettingValue> given() {
    return Collections.unmodifiableMap(values);
  }

  String logLevel() {
    return find(Setting.LOG_LEVEL, Logging::parseLevel).orElse("info");
  }

  LogFormat logFormat() {
    return find(Setting.LOG_FORMAT, LogFormat::parse).orElse(LogFormat.TEXT);
  }

  NodeConfig toConfig() {
    HostAndPort listen = address(Setting.LISTEN, Addresses.grpc(DEFAULT_BASE_PORT, 1));
    HostAndPort peerListen = address(Setting.PEER_LISTEN, Addresses.peer(DEFAULT_BASE_PORT, 1));
    HostAndPort peerAdvertise = advertised(Setting.PEER_ADVERTISE, peerListen);
    try {
      return new NodeConfig(
          require(Setting.ID, NodeConfig::checkName),
          require(Setting.DATA, ValueSyntax::path),
          listen,
          peerListen,
          address(Setting.HTTP, Addresses.http(DEFAULT_BASE_PORT, 1)),
          advertised(Setting.ADVERTISE, listen),
          peerAdvertise,
          find(Setting.SEEDS, Addresses::parseList).orElse(List.of(peerAdvertise)),
          tuning(),
          find(Setting.RACK, NodeConfig::checkRack).orElse(""),
          security(),
          kafka(),
          find(Setting.MAX_LAG_SERIES, Units::count)
              .map(MonitoringConfig::new)
              .orElse(MonitoringConfig.DEFAULT),
          find(Setting.HTTP_HOSTS, Addresses::parseHosts).orElse(List.of()));
    } catch (IllegalArgumentException e) {
      throw withOrigin(e);
    }
  }

  /** A value that is out of range is refused by a message that begins with its key. */
  private UsageException withOrigin(IllegalArgumentException refusal) {
    String message = String.valueOf(refusal.getMessage());
    return values.entrySet().stream()
        .filter(given -> message.startsWith(given.getKey().key() + " "))
        .map(given -> new UsageException(given.getValue().origin(), refusal))
        .findAny()
        .orElseGet(() -> new UsageException(message));
  }

  private KafkaConfig kafka() {
    List<HostAndPort> listen =
        find(Setting.KAFKA_LISTEN, Addresses::parseKafkaList).orElse(List.of());
    List<HostAndPort> advertise =
        find(Setting.KAFKA_ADVERTISE, Addresses::parseKafkaList).orElse(listen);
    advertise.forEach(address -> checkReachable(Setting.KAFKA_ADVERTISE, address));
    return new KafkaConfig(
        listen, advertise, find(Setting.KAFKA_AUTO_CREATE_TOPICS, Units::bool).orElse(false));
  }

  private SecurityConfig security() {
    CallerLimits defaults = CallerLimits.DEFAULT;
    return new SecurityConfig(
        tls(),
        find(Setting.INSECURE, Units::bool).orElse(false),
        new CallerLimits(
            find(Setting.MAX_CONNECTIONS, Units::count).orElse(defaults.nodeConnections()),
            find(Setting.CALLER_CONNECTIONS, Units::count).orElse(defaults.connections()),
            find(Setting.CALLER_CALLS, Units::count).orElse(defaults.calls()),
            find(Setting.CALLER_RATE, Units::count).orElse(defaults.callsPerSecond()),
            find(Setting.CALLER_PRODUCE_RATE, Units::bytes)
                .orElse(defaults.produceBytesPerSecond()),
            find(Setting.CALLER_FETCH_RATE, Units::bytes).orElse(defaults.fetchBytesPerSecond())),
        oidc());
  }

  /** Any one of its settings calls for the issuer and the audience. */
  private Optional<OidcConfig> oidc() {
    if (values.keySet().stream().noneMatch(setting -> setting.key().startsWith("oidc-"))) {
      return Optional.empty();
    }
    return Optional.of(
        new OidcConfig(
            require(Setting.OIDC_ISSUER, String::strip),
            require(
                Setting.OIDC_AUDIENCE,
                Splitter.on(',').trimResults().omitEmptyStrings()::splitToList),
            find(Setting.OIDC_JWKS_URL, String::strip),
            find(Setting.OIDC_JWKS_FILE, Path::of),
            find(Setting.OIDC_CA, Path::of),
            find(Setting.OIDC_CALLER_CLAIM, String::strip).orElse(OidcConfig.DEFAULT_CALLER_CLAIM),
            find(Setting.OIDC_CLOCK_SKEW, Units::duration).orElse(OidcConfig.DEFAULT_CLOCK_SKEW)));
  }

  /** Any one of the files calls for the others. */
  private Optional<TlsFiles> tls() {
    if (Stream.of(Setting.TLS_CA, Setting.TLS_CERT, Setting.TLS_KEY)
        .noneMatch(values::containsKey)) {
      return Optional.empty();
    }
    var identity =
        new TlsFiles.Identity(
            require(Setting.TLS_CERT, Path::of), require(Setting.TLS_KEY, Path::of));
    return Optional.of(new TlsFiles(require(Setting.TLS_CA, Path::of), Optional.of(identity)));
  }

  private Tuning tuning() {
    Tuning defaults = Tuning.defaults();
    return new Tuning(
        find(Setting.FAILURE_TIMEOUT, Units::duration).orElse(defaults.failureTimeout()),
        find(Setting.REQUEST_TIMEOUT, Units::duration).orElse(defaults.requestTimeout()),
        find(Setting.PRODUCER_EXPIRY, Units::duration).orElse(defaults.producerExpiry()),
        find(Setting.MEMORY_BUDGET, Units::bytes).orElse(defaults.memoryBudgetBytes()),
        find(Setting.STORAGE_MEMORY, Units::bytes).orElse(defaults.storageMemoryBytes()),
        find(Setting.SNAPSHOT_INTERVAL, Units::bytes).orElse(defaults.snapshotIntervalBytes()),
        find(Setting.RAFT_LOG_RETENTION, Units::bytes).orElse(defaults.raftLogRetentionBytes()),
        find(Setting.AUDIT_SIZE, Units::bytes).orElse(defaults.auditBytes()),
        background(defaults.background()));
  }

  private BackgroundConfig background(BackgroundConfig defaults) {
    return new BackgroundConfig(
        find(Setting.DIGEST_INTERVAL, Units::duration).orElse(defaults.digestInterval()),
        find(Setting.SCRUB_INTERVAL, Units::duration).orElse(defaults.scrubInterval()),
        find(Setting.SCRUB_RATE, Units::bytes).orElse(defaults.scrubBytesPerSecond()),
        find(Setting.CATCH_UP_RATE, Units::bytes).orElse(defaults.catchUpBytesPerSecond()),
        find(Setting.MIN_BACKLOG_RATE, Units::bytes).orElse(defaults.minBacklogBytesPerSecond()),
        find(Setting.REPLACE_AFTER, Units::duration).orElse(defaults.replaceAfter()),
        find(Setting.LEADER_RETURN_DELAY, Units::duration).orElse(defaults.leaderReturnDelay()));
  }

  private HostAndPort advertised(Setting setting, HostAndPort listener) {
    return checkReachable(setting, address(setting, listener));
  }

  private static HostAndPort checkReachable(Setting setting, HostAndPort address) {
    if (HostPorts.isWildcard(address)) {
      throw new UsageException(
          "%s stands for every interface, so others cannot connect to it. Give %s HOST:%d with a name or address that they can reach."
              .formatted(address, setting.flag(), address.getPort()));
    }
    return address;
  }

  private HostAndPort address(Setting setting, HostAndPort otherwise) {
    return find(setting, HostPorts::parse).orElse(otherwise);
  }

  private <T> T require(Setting setting, Function<String, T> parser) {
    SettingValue value = values.get(setting);
    if (value == null || value.text().isEmpty()) {
      throw new UsageException(
          "Give %s %s, set %s, or put %s in the config file."
              .formatted(setting.flag(), setting.label, setting.variable(), setting.key()));
    }
    return value.parse(parser);
  }

  private <T> Optional<T> find(Setting setting, Function<String, T> parser) {
    return Optional.ofNullable(values.get(setting)).map(value -> value.parse(parser));
  }
}

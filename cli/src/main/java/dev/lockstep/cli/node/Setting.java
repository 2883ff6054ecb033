package dev.lockstep.cli.node;

import com.google.common.base.Ascii;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;

/** The settings of a node. Each is a flag, an environment variable and a key of the config file. */
enum Setting {
  ID("NAME", "The node's name, unique in the cluster. Required."),
  DATA("DIR", "Where the node keeps its data. Required."),
  LISTEN("HOST:PORT", "Where to serve clients. Default: 127.0.0.1:9401."),
  PEER_LISTEN("HOST:PORT", "Where to serve other nodes. Default: 127.0.0.1:9411."),
  HTTP(
      "HOST:PORT",
      "Where to serve the console, /metrics, /healthz and /readyz. Default: 127.0.0.1:9421."),
  HTTP_HOSTS(
      "HOST,...",
      "Further names under which a node without TLS serves the console, such as a proxy's. Default: none."),
  SEEDS(
      "HOST:PORT,...",
      "The peer addresses of the founding nodes, the same on each. Default: this node alone."),
  ADVERTISE("HOST:PORT", "How clients reach this node. Default: --listen."),
  PEER_ADVERTISE("HOST:PORT", "How other nodes reach this one. Default: --peer-listen."),
  KAFKA_LISTEN("HOST:PORT,...", "Where to serve Kafka's protocol. Default: nowhere."),
  KAFKA_ADVERTISE(
      "HOST:PORT,...", "How Kafka clients reach each of those. Default: --kafka-listen."),
  KAFKA_AUTO_CREATE_TOPICS(
      "BOOL", "Let a Kafka client that may create a topic do so by using it. Default: false."),
  RACK("NAME", "Its rack or zone. A partition's replicas are spread over racks. Default: none."),
  TLS_CA(
      "FILE",
      "The certificate authorities of nodes and clients, as PEM. The three TLS files turn on encryption, authentication and the access rules (ACLs)."),
  TLS_CERT("FILE", "This node's certificate, with any intermediate ones after it."),
  TLS_KEY("FILE", "Its private key."),
  OIDC_ISSUER("URL", "The OpenID Connect provider whose JWTs sign callers in. Default: none."),
  OIDC_AUDIENCE("NAME,...", "A JWT's aud must have one of these. Required with --oidc-issuer."),
  OIDC_JWKS_URL("URL", "Where the provider's keys are. Default: as its discovery document says."),
  OIDC_JWKS_FILE("FILE", "The provider's keys, for a node that is not to call it. Default: none."),
  OIDC_CA("FILE", "The certificate authorities of the provider's HTTPS. Default: the JVM's."),
  OIDC_CALLER_CLAIM("NAME", "The claim that names the caller, after oidc:. Default: sub."),
  OIDC_CLOCK_SKEW("DURATION", "How far the provider's clock may be off. Default: 30s."),
  INSECURE("BOOL", "Listen beyond loopback without TLS, open to anyone. Default: false."),
  MAX_CONNECTIONS(
      "N",
      "gRPC connections; half from one address. Kafka's listeners take half as many. Default: 16384."),
  CALLER_CONNECTIONS("N", "Quota: connections of one caller. Default: 2048."),
  CALLER_CALLS("N", "Quota: calls and streams that one caller may have open. Default: 8192."),
  CALLER_RATE("N", "Quota: calls that one caller may start each second. Default: 50000."),
  AUDIT_SIZE("SIZE", "Disk for the audit log, up to a tenth of it. Default: 1GiB."),
  CALLER_PRODUCE_RATE(
      "SIZE", "Quota: what one caller may write each second, or 0 for no limit. Default: 0."),
  CALLER_FETCH_RATE(
      "SIZE", "Quota: what one caller may read each second, or 0 for no limit. Default: 0."),
  FAILURE_TIMEOUT(
      "DURATION", "How long a leader may be silent before it is replaced. Default: 1s."),
  REQUEST_TIMEOUT("DURATION", "How long a write may wait for its replicas. Default: 10s."),
  PRODUCER_EXPIRY("DURATION", "How long an idle producer is remembered. Default: 1d."),
  MEMORY_BUDGET(
      "SIZE",
      "Heap for records in flight, before backpressure. Default: a quarter of the heap, at most 256MiB."),
  STORAGE_MEMORY("SIZE", "Native memory for RocksDB's buffers and cache. Default: 128MiB."),
  SNAPSHOT_INTERVAL("SIZE", "How much to apply between flushes of a snapshot. Default: 256MiB."),
  RAFT_LOG_RETENTION("SIZE", "Raft log to keep for a follower that is behind. Default: 1GiB."),
  DIGEST_INTERVAL("DURATION", "How often replicas that have changed are compared. Default: 1m."),
  SCRUB_INTERVAL("DURATION", "How often to start reading back all that is stored. Default: 1h."),
  SCRUB_RATE("SIZE", "How much a scrub reads each second. Default: 4MiB."),
  REPLACE_AFTER(
      "DURATION", "How long a node may be down before spares take its replicas. Default: 30m."),
  LEADER_RETURN_DELAY(
      "DURATION", "How long a preferred replica is in sync before it leads again. Default: 5s."),
  CATCH_UP_RATE("SIZE", "How much state to fetch from other nodes each second. Default: 512MiB."),
  MIN_BACKLOG_RATE(
      "SIZE",
      "How much of a backlog a consumer may read each second, even if that delays writers. Default: 8MiB."),
  MAX_LAG_SERIES(
      "N", "For how many partitions of groups to export lag, the worst first. Default: 1000."),
  LOG_LEVEL("LEVEL", "error, warn, info or debug. Default: info."),
  LOG_FORMAT("FORMAT", "text, or json for one object to a line. Default: text.");

  final String label;
  final String description;

  Setting(String label, String description) {
    this.label = label;
    this.description = description;
  }

  static Optional<Setting> withKey(String key) {
    return Arrays.stream(values())
        .filter(setting -> Ascii.equalsIgnoreCase(setting.key(), key))
        .findFirst();
  }

  String key() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  String flag() {
    return "--" + key();
  }

  String variable() {
    return "LOCKSTEP_" + name();
  }

  boolean isPath() {
    return label.equals("DIR") || label.equals("FILE");
  }
}

package dev.lockstep.server.listener.kafka;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.contentOf;

import com.google.common.net.HostAndPort;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.AccessAdmin.NewToken;
import dev.lockstep.client.admin.AccessRule;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.config.CallerLimits;
import dev.lockstep.server.runtime.config.SecurityConfig;
import dev.lockstep.server.security.Authority;
import dev.lockstep.server.security.MockProvider;
import dev.lockstep.wire.tls.TlsFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.security.plain.PlainLoginModule;
import org.apache.kafka.common.security.scram.ScramLoginModule;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** One node with TLS and a Kafka listener, and the ways in which Kafka's clients sign in there. */
final class SecureKafkaNode implements AutoCloseable {
  private final Authority authority = new Authority();
  private final LocalCluster cluster =
      new LocalCluster(1, LocalCluster.tuning(256 << 20, 1 << 30), name -> Platform.REAL);
  private final Path directory = cluster.config("n1").dataDirectory().getParent();
  private final TlsFiles ofNode = authority.node("n1").writeTo(directory, "n1", authority);
  private final List<Runnable> clients = new ArrayList<>();
  private final Lockstep root;
  final MockProvider provider = new MockProvider(directory);

  SecureKafkaNode() {
    cluster.secure(
        "n1",
        new SecurityConfig(
            Optional.of(ofNode),
            /* insecure= */ false,
            CallerLimits.DEFAULT,
            Optional.of(provider.config())));
    cluster.withKafka(/* autoCreateTopics= */ true).startAll();
    TlsFiles.Identity own = ofNode.identity().orElseThrow();
    root =
        Lockstep.builder()
            .servers(cluster.servers())
            .timeout(PATIENCE)
            .tls(ofNode.authorities())
            .certificate(own.certificate(), own.key())
            .build();
  }

  /** With every right. */
  Admin admin() {
    return root.admin();
  }

  /** Of its first partition. */
  long endOf(String topic) {
    return admin().describeTopic(topic).partitions().get(0).endOffset().orElse(-1);
  }

  String address() {
    return cluster.kafkaServers();
  }

  /** Grants the rules, and returns a new token. */
  NewToken admit(String caller, AccessRule... rules) {
    Stream.of(rules).forEach(rule -> admin().access().grant(caller, rule));
    return admin().access().createToken(caller);
  }

  TlsFiles anonymous() {
    return new TlsFiles(ofNode.authorities(), Optional.empty());
  }

  TlsFiles certificateOf(String caller) {
    return authority.client(caller).writeTo(directory, caller, authority);
  }

  TlsFiles selfSigned(String caller) {
    return new Authority().client(caller).writeTo(directory, "forged-" + caller, authority);
  }

  RawClient connect(TlsFiles files) throws IOException, GeneralSecurityException {
    var port = HostAndPort.fromString(address());
    var client =
        new RawClient(
            Authority.contextOf(files)
                .getSocketFactory()
                .createSocket(port.getHost(), port.getPort()));
    clients.add(client::close);
    return client;
  }

  Map<String, Object> ssl(TlsFiles files) {
    var settings = new HashMap<String, Object>();
    settings.put("bootstrap.servers", address());
    settings.put("security.protocol", "SSL");
    settings.put("ssl.truststore.type", "PEM");
    settings.put("ssl.truststore.location", files.authorities().toString());
    files
        .identity()
        .ifPresent(
            own -> {
              settings.put("ssl.keystore.type", "PEM");
              settings.put("ssl.keystore.key", contentOf(own.key().toFile(), UTF_8));
              settings.put(
                  "ssl.keystore.certificate.chain", contentOf(own.certificate().toFile(), UTF_8));
            });
    return settings;
  }

  Map<String, Object> sasl(TlsFiles files, String mechanism, NewToken token) {
    Class<?> module = mechanism.equals("PLAIN") ? PlainLoginModule.class : ScramLoginModule.class;
    Map<String, Object> settings = ssl(files);
    settings.put("security.protocol", "SASL_SSL");
    settings.put("sasl.mechanism", mechanism);
    settings.put(
        "sasl.jaas.config",
        "%s required username=\"%s\" password=\"%s\";"
            .formatted(module.getName(), token.id(), token.secret()));
    return settings;
  }

  KafkaProducer<String, String> producer(Map<String, Object> signIn, String... more) {
    var producer =
        new KafkaProducer<>(merged(signIn, more), new StringSerializer(), new StringSerializer());
    clients.add(() -> producer.close(Duration.ZERO));
    return producer;
  }

  KafkaConsumer<String, String> consumer(Map<String, Object> signIn, String... more) {
    var consumer =
        new KafkaConsumer<>(
            merged(signIn, more), new StringDeserializer(), new StringDeserializer());
    clients.add(() -> consumer.close(CloseOptions.timeout(Duration.ZERO)));
    return consumer;
  }

  private static Map<String, Object> merged(Map<String, Object> signIn, String... namesAndValues) {
    var settings = new HashMap<>(signIn);
    for (int i = 0; i < namesAndValues.length; i += 2) {
      settings.put(namesAndValues[i], namesAndValues[i + 1]);
    }
    return settings;
  }

  void closeClients() {
    clients.forEach(Runnable::run);
    clients.clear();
  }

  @Override
  public void close() throws IOException {
    closeClients();
    root.close();
    provider.close();
    cluster.close();
  }
}

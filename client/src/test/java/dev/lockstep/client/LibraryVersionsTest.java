package dev.lockstep.client;

import static dev.lockstep.client.Orders.ORDERS;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.net.InetAddresses;
import com.google.protobuf.Message;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import io.grpc.Channel;
import io.grpc.Server;
import io.grpc.TlsServerCredentials;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import java.io.IOException;
import java.math.BigInteger;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Date;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** The build runs this on its own libraries, on protobuf-java 4, and on the oldest gRPC. */
@Timeout(60)
class LibraryVersionsTest {
  @RegisterExtension final ScriptedCluster cluster = ScriptedCluster.start();

  private static String jarOf(Class<?> type) {
    return type.getProtectionDomain().getCodeSource().getLocation().getPath();
  }

  @Test
  void theClientWorksOnTheApplicationsLibraries() {
    assertThat(jarOf(Message.class))
        .contains("protobuf-java-" + System.getProperty("protobuf.runtime", "3.25."));
    assertThat(jarOf(Channel.class)).contains("grpc-api-" + System.getProperty("grpc.runtime", ""));

    var values = new ArrayList<String>();
    ClientExamples.firstRecord(cluster.servers(), r -> values.add(new String(r.value(), UTF_8)));
    String refusal =
        ClientExamples.sendAndReport(
            cluster.connect().producer().build(), ProducerRecord.of("none", null, null));

    assertThat(values).containsExactly("paid");
    assertThat(refusal).isEqualTo("not stored: UNKNOWN_TOPIC");
  }

  @Test
  void itReadsLargeRecordsAndFollowsALeaderAwayFromADeadNode() {
    cluster.ensureTopic(ORDERS, 1);
    Lockstep client = cluster.connect();
    Producer producer = client.producer().build();
    Consumer consumer = client.consumer().build();
    consumer.assign(consumer.partitionsOf(ORDERS));
    for (String leader : new String[] {"n1", "n2"}) {
      cluster.elect(ORDERS, 0, leader);
      String large = leader.repeat(400_000);
      Orders.send(producer, large).join();

      assertThat(consumer.poll(Duration.ofSeconds(20)))
          .map(record -> new String(record.value(), UTF_8))
          .containsExactly(large);
      cluster.node(leader).kill();
    }
  }

  @Test
  void itConnectsWithACertificateAndAToken(@TempDir Path directory) throws Exception {
    cluster.ensureTopic(ORDERS, 2);
    Path certificate = directory.resolve("self.crt");
    Path key = directory.resolve("self.key");
    writeSelfSigned(certificate, key);
    Server server =
        NettyServerBuilder.forAddress(
                new InetSocketAddress(InetAddresses.forString("127.0.0.1"), 0),
                TlsServerCredentials.newBuilder()
                    .keyManager(certificate.toFile(), key.toFile())
                    .trustManager(certificate.toFile())
                    .clientAuth(TlsServerCredentials.ClientAuth.REQUIRE)
                    .build())
            .addService(new ScriptedLog(cluster.node("n1")))
            .build()
            .start();
    try (Lockstep client =
        Lockstep.builder()
            .servers("127.0.0.1:" + server.getPort())
            .tls(certificate)
            .certificate(certificate, key)
            .token("secret")
            .build()) {
      assertThat(client.consumer().build().partitionsOf(ORDERS)).hasSize(2);
    } finally {
      server.shutdownNow();
    }
  }

  @SuppressWarnings("JavaUtilDate") // Bouncy Castle takes no other.
  private static void writeSelfSigned(Path certificate, Path key) throws Exception {
    KeyPair pair = KeyPairGenerator.getInstance("EC").generateKeyPair();
    var name = new X500Name("CN=test");
    Instant now = Instant.now();
    byte[] signed =
        new JcaX509v3CertificateBuilder(
                name,
                BigInteger.ONE,
                Date.from(now.minusSeconds(3600)),
                Date.from(now.plusSeconds(3600)),
                name,
                pair.getPublic())
            .addExtension(
                Extension.subjectAlternativeName,
                false,
                new GeneralNames(new GeneralName(GeneralName.iPAddress, "127.0.0.1")))
            .build(new JcaContentSignerBuilder("SHA256withECDSA").build(pair.getPrivate()))
            .getEncoded();
    writePem(certificate, "CERTIFICATE", signed);
    writePem(key, "PRIVATE KEY", pair.getPrivate().getEncoded());
  }

  private static void writePem(Path file, String label, byte[] content) throws IOException {
    Files.writeString(
        file,
        "-----BEGIN %s-----\n%s\n-----END %s-----\n"
            .formatted(label, Base64.getMimeEncoder().encodeToString(content), label));
  }
}

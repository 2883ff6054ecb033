package dev.lockstep.lab.limits;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.api.v1.AccessGrpc;
import dev.lockstep.api.v1.CreateTokenRequest;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.TokenFile;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.lab.driver.lockstep.LockstepCluster;
import dev.lockstep.lab.host.Programs;
import dev.lockstep.lab.support.Io;
import dev.lockstep.lab.support.Waiting;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.cert.Certificate;
import java.time.Duration;
import java.time.Instant;
import javax.net.ssl.SSLSocket;

/** How soon new keys, certificates and tokens are in use. */
final class CredentialLoads {
  /** A second on either side of what a download may take. */
  private static final Duration IN_TIME = Duration.ofSeconds(9);

  private static final Duration TOO_SLOW = Duration.ofSeconds(11);

  /** The second between two looks at a file, and time to load it. */
  private static final Duration FILE_CHECK = Duration.ofMillis(1500);

  /** A longer interval could end just in time once, but not again straight afterwards. */
  private static final int REPLACEMENTS = 3;

  private static final String SCRIPT =
      LockstepCluster.LAUNCHER.resolveSibling("../deploy/certificates.sh").toString();

  private CredentialLoads() {}

  static void keyDownload(Target target) {
    NodePorts ports = NodePorts.of(target);
    ports.awaitReady();
    SignInLoads.grantWrite(target, "oidc:patient");
    JwtIssuer issuer = JwtIssuer.withNewKey();
    String jwt =
        issuer.sign(JwtIssuer.LEAST_BITS, "patient", Instant.now().plus(Duration.ofHours(1)), 0);
    URI address = URI.create(ports.node().flag("oidc-jwks-url").orElseThrow());
    try (var provider = new SlowProvider(address, issuer, TOO_SLOW)) {
      target.await(
          "a download of 11 s to be given up",
          () -> {
            Checks.expectRefusal(() -> SignInLoads.refusalOfWrite(target, jwt), "provider");
            return provider.abandoned() > 0;
          });
      provider.take(IN_TIME);
      target.write(target.channelOf(0));
      target.await(
          "a download of 9 s to count", () -> SignInLoads.refusalOfWrite(target, jwt).isEmpty());
    }
  }

  static void changedFiles(Target target) {
    NodePorts ports = NodePorts.of(target);
    ports.awaitReady();
    Path directory = Path.of(ports.node().flag("tls-ca").orElseThrow()).resolveSibling("");
    for (int made = 0; made < REPLACEMENTS; made++) {
      Certificate before = presentedBy(ports);
      Programs.run(SCRIPT, directory.toString(), "node", target.node, "127.0.0.1");
      Checks.expect(
          Waiting.within(FILE_CHECK, () -> !presentedBy(ports).equals(before)),
          "the node to present its new certificate");
      target.write(target.newChannel(0));
    }
    replaceClientFiles(target, directory);
  }

  private static Certificate presentedBy(NodePorts ports) {
    return Io.call(
        "read the node's certificate",
        () -> {
          try (var socket = (SSLSocket) ports.connect(NodePorts.HTTP, 1)) {
            return socket.getSession().getPeerCertificates()[0];
          }
        });
  }

  /** Each client is built with the files of a caller without rights, and has not connected yet. */
  private static void replaceClientFiles(Target target, Path directory) {
    SignInLoads.grantWrite(target, "renewed");
    Programs.run(SCRIPT, directory.toString(), "client", "renewed");
    Programs.run(SCRIPT, directory.toString(), "client", "former");
    String token =
        target
            .cluster
            .grpc
            .call(
                AccessGrpc.getCreateTokenMethod(),
                CreateTokenRequest.newBuilder().setCaller("renewed").build())
            .getToken();
    Path certificate = directory.resolve("former.crt");
    Path key = directory.resolve("former.key");
    Path tokenFile = directory.resolve("token");
    Io.run("write a token", () -> Files.writeString(tokenFile, "former"));
    TokenFile tokens = TokenFile.of(tokenFile);

    try (Lockstep byCertificate =
            clientOf(target, directory).certificate(certificate, key).build();
        Lockstep byToken = clientOf(target, directory).token(tokens).build()) {
      Io.run(
          "replace the clients' files",
          () -> {
            Files.copy(
                directory.resolve("renewed.crt"), certificate, StandardCopyOption.REPLACE_EXISTING);
            Files.copy(directory.resolve("renewed.key"), key, StandardCopyOption.REPLACE_EXISTING);
            Files.writeString(tokenFile, token);
          });
      Uninterruptibles.sleepUninterruptibly(FILE_CHECK);
      Checks.expect(tokens.get().equals(token), "the token's file to be read again");
      write(target, byCertificate);
      write(target, byToken);
    }
  }

  private static Lockstep.Builder clientOf(Target target, Path directory) {
    return Lockstep.builder().servers(target.cluster.servers()).tls(directory.resolve("ca.crt"));
  }

  private static void write(Target target, Lockstep client) {
    ProducerRecord record =
        ProducerRecord.of(target.partition.getTopic(), null, new byte[1])
            .withPartition(target.partition.getPartition());
    try (Producer producer = client.producer().build()) {
      target.noteAcknowledged(producer.send(record).join().offset());
    }
  }
}

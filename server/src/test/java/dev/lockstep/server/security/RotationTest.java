package dev.lockstep.server.security;

import static dev.lockstep.client.admin.AccessRule.Right.WRITE;
import static dev.lockstep.client.admin.AccessRule.onTopic;
import static dev.lockstep.server.KeyedTopic.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Maps;
import com.google.common.net.HostAndPort;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.server.runtime.config.CallerLimits;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.wire.tls.TlsFiles;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.cert.Certificate;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class RotationTest {
  @AutoClose private final SecureCluster cluster = new SecureCluster(3, CallerLimits.DEFAULT);
  private final Authority next = new Authority();
  private final AtomicLong acknowledged = new AtomicLong();
  private final AtomicBoolean done = new AtomicBoolean();

  @Test
  void theAuthorityAndEveryCertificateAreReplacedUnderLoadWithNoFailedWrite() throws Exception {
    cluster.nodes.createTopic("orders", 3, 3);
    cluster.access().grant("shop", onTopic(WRITE, "orders"));
    Authority first = cluster.authority;
    TlsFiles shop = first.client("shop").writeTo(cluster.directory, "shop", first, next);
    Producer producer = cluster.connect(shop).producer().build();
    CompletableFuture<Void> load = CompletableFuture.runAsync(() -> write(producer));

    // The steps of the manual: trust both, present the new, trust the new alone.
    issueToNodes(first, first, next);
    issueToNodes(next, first, next);
    next.client("shop").writeTo(cluster.directory, "shop", next);
    issueToNodes(next, next);

    // Connections outlast their certificates, so only new ones show that these work.
    for (String node : cluster.nodes.names()) {
      cluster.nodes.stop(node);
      cluster.nodes.startAll();
      long before = acknowledged.get();
      eventually().until(() -> load.isDone() || acknowledged.get() > before + 100);
    }
    done.set(true);
    load.get();

    assertThat(
            cluster
                .connect(cluster.nodes.config("n1").security().tls().orElseThrow())
                .admin()
                .describeTopic("orders")
                .partitions()
                .stream()
                .mapToLong(partition -> partition.endOffset().orElseThrow())
                .sum())
        .isEqualTo(acknowledged.get());
    TlsFiles outdated = first.client("shop").writeTo(cluster.directory, "outdated", next);
    assertThatThrownBy(() -> cluster.get("n1", "/healthz", outdated, Optional.empty()))
        .isInstanceOf(IOException.class);
  }

  private void write(Producer producer) {
    while (!done.get()) {
      IntStream.range(0, 30)
          .mapToObj(
              number ->
                  producer.send(
                      ProducerRecord.of("orders", null, new byte[100]).withPartition(number % 3)))
          .toList()
          .forEach(CompletableFuture::join);
      acknowledged.addAndGet(30);
    }
  }

  private void issueToNodes(Authority issuer, Authority... trusted) {
    var issued = Maps.toMap(cluster.nodes.names(), issuer::node);
    issued.forEach((node, own) -> own.writeTo(cluster.directory, node, trusted));
    TlsFiles observer = issuer.node("observer").writeTo(cluster.directory, "observer", issuer);
    issued.forEach(
        (node, own) -> {
          NodeConfig config = cluster.nodes.config(node);
          for (HostAndPort port : List.of(config.listen(), config.peerListen(), config.http())) {
            eventually()
                .ignoreExceptions()
                .until(() -> presentedAt(port, observer).equals(own.certificate()));
          }
        });
  }

  private static Certificate presentedAt(HostAndPort port, TlsFiles observer)
      throws IOException, GeneralSecurityException {
    try (var socket =
        (SSLSocket)
            Authority.contextOf(observer)
                .getSocketFactory()
                .createSocket(port.getHost(), port.getPort())) {
      return socket.getSession().getPeerCertificates()[0];
    }
  }
}

package dev.lockstep.server.listener.kafka;

import com.google.common.net.HostAndPort;
import dev.lockstep.server.broker.Broker;
import dev.lockstep.server.broker.Relay;
import dev.lockstep.server.listener.kafka.api.ApiTable;
import dev.lockstep.server.listener.kafka.api.Client;
import dev.lockstep.server.runtime.concurrent.TokenBucket;
import dev.lockstep.server.runtime.config.ListenAddresses;
import dev.lockstep.server.runtime.tls.NodeTls;
import dev.lockstep.server.security.AccessControl;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLEngine;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The Kafka ports. They are bound at once, and close every connection until the cluster can serve
 * it.
 */
public final class KafkaListener implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(KafkaListener.class);
  private static final int THREADS = Math.min(8, Runtime.getRuntime().availableProcessors());

  /** Of each thread's selector. */
  private static final int DESCRIPTORS_PER_THREAD = 3;

  /** A connection that is made to wait keeps one read, which no budget is charged for. */
  private static final int MAX_READ_BYTES = 64 << 10;

  private record Serving(Broker broker, ApiTable apis) {}

  private final Optional<NodeTls> tls;
  private final AccessControl access;
  private final ConnectionLimit limit;
  private final EventLoopGroup loops =
      new MultiThreadIoEventLoopGroup(
          THREADS,
          new DefaultThreadFactory("kafka-io", /* daemon= */ true),
          NioIoHandler.newFactory());
  private final TokenBucket warnings = new TokenBucket(1, Duration.ofSeconds(30));
  private final Queue<Channel> accepting = new ConcurrentLinkedQueue<>();
  private volatile @Nullable Serving serving;

  public KafkaListener(Optional<NodeTls> tls, AccessControl access, int maxSockets) {
    this.tls = tls;
    this.access = access;
    limit =
        new ConnectionLimit(
            Math.min(
                access.limits().kafkaConnections(), maxSockets - THREADS * DESCRIPTORS_PER_THREAD));
  }

  /**
   * Opens one port, until the result is closed.
   *
   * @param index which of each node's Kafka addresses the clients of this port are told
   */
  public AutoCloseable bind(HostAndPort address, int index) throws IOException {
    ServerBootstrap bootstrap =
        new ServerBootstrap()
            .group(loops)
            .channel(NioServerSocketChannel.class)
            .handler(limit)
            .childOption(ChannelOption.SO_KEEPALIVE, true)
            .childOption(
                ChannelOption.RECVBUF_ALLOCATOR,
                new AdaptiveRecvByteBufAllocator(64, 2048, MAX_READ_BYTES).maxMessagesPerRead(16))
            .childHandler(
                new ChannelInitializer<SocketChannel>() {
                  @Override
                  protected void initChannel(SocketChannel socket) {
                    accept(socket, index);
                  }
                });
    var ports = new ArrayList<Channel>();
    for (InetSocketAddress socket : ListenAddresses.of(address)) {
      ChannelFuture bound = bootstrap.bind(socket).awaitUninterruptibly();
      if (!bound.isSuccess()) {
        throw new IOException(bound.cause());
      }
      ports.add(bound.channel());
      accepting.add(bound.channel());
    }
    LOG.info("Kafka's protocol is served on {}", address);
    return () -> close(ports);
  }

  public void serve(Broker broker, Relay.Factory relays, boolean autoCreateTopics) {
    serving = new Serving(broker, new ApiTable(broker, relays, autoCreateTopics));
  }

  private void accept(SocketChannel socket, int index) {
    Serving now = serving;
    if (now == null || !now.broker().topology().supportsKafka()) {
      if (now != null && warnings.tryTake()) {
        LOG.warn(
            "Kafka clients are turned away until every node runs a release that can store their batches");
      }
      var unused = socket.close();
      return;
    }
    tls.ifPresent(own -> socket.pipeline().addLast(new SslHandler(engineOf(own))));
    var client = new Client(socket.remoteAddress(), index, now.broker());
    socket
        .pipeline()
        .addLast(
            new KafkaConnection(
                socket,
                client,
                new RequestDispatcher(
                    now.apis(), client, new SaslExchange(access, client, tls.isPresent()))));
  }

  private static SSLEngine engineOf(NodeTls tls) {
    SSLEngine engine = tls.context().createSSLEngine();
    engine.setUseClientMode(false);
    engine.setWantClientAuth(true);
    return engine;
  }

  @Override
  public void close() {
    // Or a connection could be accepted for a thread that has ended.
    close(accepting);
    loops.shutdownGracefully(0, 5, TimeUnit.SECONDS).awaitUninterruptibly();
  }

  private static void close(Collection<Channel> ports) {
    ports.stream().filter(Channel::isOpen).forEach(port -> port.close().awaitUninterruptibly());
  }
}

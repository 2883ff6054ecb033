package dev.lockstep.server.listener.kafka;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.lockstep.server.runtime.concurrent.TokenBucket;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Bounds the sockets of the Kafka ports from the moment that they are accepted. One address gets
 * half.
 */
@ChannelHandler.Sharable
final class ConnectionLimit extends ChannelInboundHandlerAdapter {
  private static final Logger LOG = LoggerFactory.getLogger(ConnectionLimit.class);

  private final int limit;
  private final Multiset<InetAddress> byAddress = HashMultiset.create();
  private final TokenBucket warnings = new TokenBucket(1, Duration.ofSeconds(30));

  ConnectionLimit(int limit) {
    this.limit = limit;
  }

  @Override
  public void channelRead(ChannelHandlerContext port, Object accepted) {
    var socket = (Channel) accepted;
    if (socket.remoteAddress() instanceof InetSocketAddress remote && admit(remote.getAddress())) {
      var unused = socket.closeFuture().addListener(closed -> release(remote.getAddress()));
      port.fireChannelRead(socket);
    } else {
      socket.unsafe().closeForcibly();
    }
  }

  private synchronized boolean admit(InetAddress address) {
    boolean hasRoom = byAddress.size() < limit && byAddress.count(address) < limit / 2;
    if (!hasRoom && warnings.tryTake()) {
      LOG.warn(
          "Closed a Kafka connection from {}: max-connections and the limit on open files allow {}, and half of that for one address",
          address.getHostAddress(),
          limit);
    }
    return hasRoom && byAddress.add(address);
  }

  private synchronized void release(InetAddress address) {
    byAddress.remove(address);
  }
}

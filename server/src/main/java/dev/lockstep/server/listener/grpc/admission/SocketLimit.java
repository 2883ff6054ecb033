package dev.lockstep.server.listener.grpc.admission;

import io.grpc.netty.shaded.io.netty.channel.Channel;
import io.grpc.netty.shaded.io.netty.channel.ChannelHandler;
import io.grpc.netty.shaded.io.netty.channel.ChannelHandlerContext;
import io.grpc.netty.shaded.io.netty.channel.ChannelInboundHandlerAdapter;
import java.net.SocketAddress;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Bounds the sockets of the gRPC port from the moment that they are accepted. Near the limit, the
 * one that has been in its handshake for longest makes way, so that mute sockets keep nobody out.
 */
@ChannelHandler.Sharable
final class SocketLimit extends ChannelInboundHandlerAdapter {
  /** For new sockets to use while those that make way are being closed by their own threads. */
  static final int CLOSING_ROOM = 16;

  private record Ends(@Nullable SocketAddress local, @Nullable SocketAddress remote) {}

  private final int limit;
  private final Map<Ends, Channel> inHandshake = new LinkedHashMap<>();
  private int open;

  SocketLimit(int limit) {
    this.limit = limit;
  }

  @Override
  public void channelRead(ChannelHandlerContext port, Object accepted) {
    var socket = (Channel) accepted;
    var ends = new Ends(socket.localAddress(), socket.remoteAddress());
    Channel oldest = takeOldestIfCrowded();
    if (oldest != null) {
      drop(oldest);
    }
    if (admit(ends, socket)) {
      port.fireChannelRead(socket);
      var unused = socket.closeFuture().addListener(closed -> release(ends, socket));
    } else {
      socket.unsafe().closeForcibly();
    }
  }

  private synchronized @Nullable Channel takeOldestIfCrowded() {
    Iterator<Channel> oldestFirst = inHandshake.values().iterator();
    if (open < limit - CLOSING_ROOM || !oldestFirst.hasNext()) {
      return null;
    }
    Channel oldest = oldestFirst.next();
    oldestFirst.remove();
    return oldest;
  }

  private synchronized boolean admit(Ends ends, Channel socket) {
    if (open >= limit) {
      return false;
    }
    open++;
    inHandshake.put(ends, socket);
    return true;
  }

  /** Returns the socket, unless it has been made to give way. */
  synchronized Optional<Channel> handshakeDone(
      @Nullable SocketAddress local, SocketAddress remote) {
    return Optional.ofNullable(inHandshake.remove(new Ends(local, remote)));
  }

  private synchronized void release(Ends ends, Channel socket) {
    open--;
    inHandshake.remove(ends, socket);
  }

  /** Closes it past gRPC's handler, which would wait for the other end to agree. */
  static void drop(Channel socket) {
    ChannelHandlerContext nearestToSocket = socket.pipeline().firstContext();
    if (nearestToSocket != null) {
      var unused = nearestToSocket.close();
    }
  }
}

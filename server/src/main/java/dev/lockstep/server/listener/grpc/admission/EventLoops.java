package dev.lockstep.server.listener.grpc.admission;

import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.netty.shaded.io.netty.channel.ChannelHandler;
import io.grpc.netty.shaded.io.netty.channel.EventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.MultiThreadIoEventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.ServerChannel;
import io.grpc.netty.shaded.io.netty.channel.epoll.Epoll;
import io.grpc.netty.shaded.io.netty.channel.epoll.EpollIoHandler;
import io.grpc.netty.shaded.io.netty.channel.epoll.EpollServerSocketChannel;
import io.grpc.netty.shaded.io.netty.channel.epoll.EpollSocketChannel;
import io.grpc.netty.shaded.io.netty.channel.nio.NioIoHandler;
import io.grpc.netty.shaded.io.netty.channel.socket.nio.NioServerSocketChannel;
import io.grpc.netty.shaded.io.netty.channel.socket.nio.NioSocketChannel;
import io.grpc.netty.shaded.io.netty.util.concurrent.DefaultThreadFactory;

/**
 * The network threads of gRPC, for the life of the process. gRPC shows a socket before its
 * handshake only to whoever supplies these.
 */
public final class EventLoops {
  /** Each holds three descriptors. */
  private static final int MAX_WORKERS = 32;

  private static final boolean EPOLL = Epoll.isAvailable();
  private static final EventLoopGroup ACCEPTOR = group("grpc-accept", 1);
  private static final EventLoopGroup WORKERS =
      group("grpc-io", Math.min(MAX_WORKERS, 2 * Runtime.getRuntime().availableProcessors()));

  private EventLoops() {}

  private static EventLoopGroup group(String name, int threads) {
    return new MultiThreadIoEventLoopGroup(
        threads,
        new DefaultThreadFactory(name, /* daemon= */ true),
        EPOLL ? EpollIoHandler.newFactory() : NioIoHandler.newFactory());
  }

  /** The handlers are given each accepted socket before gRPC is. */
  static NettyServerBuilder serve(NettyServerBuilder server, ChannelHandler... admission) {
    return server
        .bossEventLoopGroup(ACCEPTOR)
        .workerEventLoopGroup(WORKERS)
        .channelFactory(
            () -> {
              ServerChannel port =
                  EPOLL ? new EpollServerSocketChannel() : new NioServerSocketChannel();
              port.pipeline().addFirst(admission);
              return port;
            });
  }

  public static NettyChannelBuilder dial(NettyChannelBuilder channel) {
    return channel
        .eventLoopGroup(WORKERS)
        .channelType(EPOLL ? EpollSocketChannel.class : NioSocketChannel.class);
  }
}

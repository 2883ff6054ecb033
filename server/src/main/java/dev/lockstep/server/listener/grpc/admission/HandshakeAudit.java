package dev.lockstep.server.listener.grpc.admission;

import com.google.common.base.Throwables;
import dev.lockstep.server.security.AccessControl;
import dev.lockstep.server.security.ConnectionOrigin;
import dev.lockstep.server.security.audit.Source;
import io.grpc.netty.shaded.io.netty.channel.Channel;
import io.grpc.netty.shaded.io.netty.channel.ChannelHandler;
import io.grpc.netty.shaded.io.netty.channel.ChannelHandlerContext;
import io.grpc.netty.shaded.io.netty.channel.ChannelInboundHandlerAdapter;
import io.grpc.netty.shaded.io.netty.handler.ssl.NotSslRecordException;
import io.grpc.netty.shaded.io.netty.handler.ssl.SslHandler;
import java.net.InetSocketAddress;
import java.util.Optional;
import javax.net.ssl.SSLException;

/** Records the TLS handshakes that fail on the gRPC port, of which gRPC tells nobody. */
@ChannelHandler.Sharable
final class HandshakeAudit extends ChannelInboundHandlerAdapter {
  private final AccessControl access;

  HandshakeAudit(AccessControl access) {
    this.access = access;
  }

  @Override
  public void channelRead(ChannelHandlerContext port, Object accepted) {
    ((Channel) accepted).pipeline().addFirst(new OnFirstBytes());
    port.fireChannelRead(accepted);
  }

  private static String causeOf(SSLException failure) {
    // This one's message has what the caller sent, which may be a token.
    return failure instanceof NotSslRecordException
        ? "it uses none"
        : String.valueOf(Throwables.getRootCause(failure).getMessage());
  }

  /** By then gRPC has added its handlers. */
  private final class OnFirstBytes extends ChannelInboundHandlerAdapter {
    @Override
    public void channelRead(ChannelHandlerContext socket, Object bytes) {
      SslHandler tls = socket.pipeline().get(SslHandler.class);
      if (tls != null && socket.channel().remoteAddress() instanceof InetSocketAddress remote) {
        var unused =
            tls.handshakeFuture()
                .addListener(
                    handshake -> {
                      if (handshake.cause() instanceof SSLException failure) {
                        access.handshakeFailed(
                            Source.Protocol.GRPC,
                            ConnectionOrigin.of(remote, Optional.empty()).address(),
                            causeOf(failure));
                      }
                    });
      }
      socket.fireChannelRead(bytes);
      if (socket.pipeline().context(this) != null) {
        socket.pipeline().remove(this);
      }
    }
  }
}

package dev.lockstep.client.routing;

import static io.grpc.netty.shaded.io.netty.handler.codec.ByteToMessageDecoder.COMPOSITE_CUMULATOR;

import io.grpc.ChannelCredentials;
import io.grpc.netty.shaded.io.grpc.netty.GrpcHttp2ConnectionHandler;
import io.grpc.netty.shaded.io.grpc.netty.InternalNettyChannelCredentials;
import io.grpc.netty.shaded.io.grpc.netty.InternalProtocolNegotiator.ClientFactory;
import io.grpc.netty.shaded.io.grpc.netty.InternalProtocolNegotiator.ProtocolNegotiator;
import io.grpc.netty.shaded.io.netty.channel.ChannelHandler;
import io.grpc.netty.shaded.io.netty.channel.ChannelHandlerContext;
import io.grpc.netty.shaded.io.netty.channel.ChannelInboundHandlerAdapter;
import io.grpc.netty.shaded.io.netty.handler.codec.http2.Http2Settings;
import io.grpc.netty.shaded.io.netty.util.AsciiString;

/**
 * Lets a node send large HTTP/2 frames, and has them parsed where the socket's reads left them.
 * gRPC has no setting for either, and shows its HTTP/2 handler only to a protocol negotiator.
 */
final class LargeFrames implements ClientFactory {
  /** What a node writes at once. On a slow link, a larger frame would pass for silence. */
  private static final int MAX_FRAME_BYTES = 64 << 10;

  private final ClientFactory standard;

  private LargeFrames(ClientFactory standard) {
    this.standard = standard;
  }

  /** The credentials must be those of the channel alone, with none for calls. */
  static ChannelCredentials with(ChannelCredentials credentials) {
    return InternalNettyChannelCredentials.create(
        new LargeFrames(InternalNettyChannelCredentials.toNegotiator(credentials)));
  }

  @Override
  public int getDefaultPort() {
    return standard.getDefaultPort();
  }

  @Override
  public ProtocolNegotiator newNegotiator() {
    ProtocolNegotiator negotiator = standard.newNegotiator();
    return new ProtocolNegotiator() {
      @Override
      public AsciiString scheme() {
        return negotiator.scheme();
      }

      @Override
      public ChannelHandler newHandler(GrpcHttp2ConnectionHandler http2) {
        http2.setCumulator(COMPOSITE_CUMULATOR);
        http2.decoder().frameListener(new FrameCopier(http2.decoder().frameListener()));
        return new SettingsSender(negotiator.newHandler(http2), http2);
      }

      @Override
      public void close() {
        negotiator.close();
      }
    };
  }

  /** Stays ahead of the handshake until HTTP/2 has begun, and then sends the setting. */
  private static final class SettingsSender extends ChannelInboundHandlerAdapter {
    private final ChannelHandler handshake;
    private final GrpcHttp2ConnectionHandler http2;

    SettingsSender(ChannelHandler handshake, GrpcHttp2ConnectionHandler http2) {
      this.handshake = handshake;
      this.http2 = http2;
    }

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
      context.pipeline().addAfter(context.name(), null, handshake);
    }

    @Override
    public void channelReadComplete(ChannelHandlerContext context) {
      ChannelHandlerContext ofHttp2 = context.pipeline().context(http2);
      if (ofHttp2 != null) {
        var settings = new Http2Settings().maxFrameSize(MAX_FRAME_BYTES);
        var unused = http2.encoder().writeSettings(ofHttp2, settings, ofHttp2.newPromise());
        ofHttp2.flush();
        context.pipeline().remove(this);
      }
      context.fireChannelReadComplete();
    }
  }
}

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
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;

/**
 * The only user of gRPC's internal classes. gRPC has no setting for what {@link LargeFrames} does,
 * and shows its HTTP/2 handler only to a protocol negotiator.
 */
final class LargeFrameNegotiators implements ClientFactory {
  /** What a node writes at once. On a slow link, a larger frame would pass for silence. */
  private static final int MAX_FRAME_BYTES = 64 << 10;

  private final ClientFactory standard;

  private LargeFrameNegotiators(ClientFactory standard) {
    this.standard = standard;
  }

  /** Throws a {@link LinkageError} now, and not at a connection, if this gRPC does not fit. */
  static ChannelCredentials with(ChannelCredentials credentials) {
    var factory =
        new LargeFrameNegotiators(InternalNettyChannelCredentials.toNegotiator(credentials));
    ProtocolNegotiator sample = factory.newNegotiator();
    sample.close();
    checkImplemented(factory);
    checkImplemented(sample);
    return InternalNettyChannelCredentials.create(factory);
  }

  private static void checkImplemented(Object instance) {
    for (Method method : instance.getClass().getMethods()) {
      if (Modifier.isAbstract(method.getModifiers())) {
        throw new AbstractMethodError(method.toString());
      }
    }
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
        ChannelHandler handshake = negotiator.newHandler(http2);
        try {
          // In this order, since joined reads without the copier would hold on to much memory.
          http2.decoder().frameListener(new FrameCopier(http2.decoder().frameListener()));
          http2.setCumulator(COMPOSITE_CUMULATOR);
          return new SettingsSender(handshake, http2);
        } catch (LinkageError e) {
          LargeFrames.noteUnavailable(e);
          return handshake;
        }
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

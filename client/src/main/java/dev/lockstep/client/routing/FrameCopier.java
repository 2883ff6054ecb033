package dev.lockstep.client.routing;

import io.grpc.netty.shaded.io.netty.buffer.ByteBuf;
import io.grpc.netty.shaded.io.netty.channel.ChannelHandlerContext;
import io.grpc.netty.shaded.io.netty.handler.codec.http2.Http2Exception;
import io.grpc.netty.shaded.io.netty.handler.codec.http2.Http2FrameListener;
import io.grpc.netty.shaded.io.netty.handler.codec.http2.Http2FrameListenerDecorator;

/** Gives gRPC a copy of each DATA frame that should not stay in the buffer it was read into. */
final class FrameCopier extends Http2FrameListenerDecorator {
  /**
   * A frame keeps a whole read of the socket alive, with other streams' bytes, for as long as its
   * own stream is not read. The flow control window counts only the frame.
   */
  static final int MIN_SHARED_BYTES = 32 << 10;

  FrameCopier(Http2FrameListener grpc) {
    super(grpc);
  }

  @Override
  public int onDataRead(
      ChannelHandlerContext context, int streamId, ByteBuf data, int padding, boolean endOfStream)
      throws Http2Exception {
    // Netty would join a frame of two reads on the heap, and protobuf then copy its whole message.
    if (data.readableBytes() >= MIN_SHARED_BYTES && data.nioBuffers().length == 1) {
      return super.onDataRead(context, streamId, data, padding, endOfStream);
    }
    ByteBuf copy = context.alloc().ioBuffer(data.readableBytes());
    try {
      return super.onDataRead(context, streamId, copy.writeBytes(data), padding, endOfStream);
    } finally {
      copy.release();
    }
  }
}

package dev.lockstep.client.routing;

import static dev.lockstep.client.routing.FrameCopier.MIN_SHARED_BYTES;
import static org.assertj.core.api.Assertions.assertThat;

import io.grpc.netty.shaded.io.netty.buffer.ByteBuf;
import io.grpc.netty.shaded.io.netty.buffer.Unpooled;
import io.grpc.netty.shaded.io.netty.channel.ChannelHandlerContext;
import io.grpc.netty.shaded.io.netty.channel.ChannelInboundHandlerAdapter;
import io.grpc.netty.shaded.io.netty.channel.embedded.EmbeddedChannel;
import io.grpc.netty.shaded.io.netty.handler.codec.http2.Http2Exception;
import io.grpc.netty.shaded.io.netty.handler.codec.http2.Http2FrameAdapter;
import org.junit.jupiter.api.Test;

class FrameCopierTest {
  private static final int READ_BYTES = 256 << 10;

  private final ByteBuf read = readOfSocket();

  @Test
  void aSmallFrameThatWaitsKeepsNoReadAlive() throws Http2Exception {
    ByteBuf kept = keep(read.slice(9, 2000));

    assertThat(read.release()).isTrue();
    assertThat(kept.release()).isTrue();
  }

  @Test
  void aLargeFrameStaysWhereItWasRead() throws Http2Exception {
    ByteBuf kept = keep(read.slice(9, MIN_SHARED_BYTES));

    assertThat(read.release()).isFalse();
    assertThat(kept.release()).isTrue();
  }

  @Test
  void aFrameOfTwoReadsIsJoinedOffTheHeap() throws Http2Exception {
    ByteBuf reads = Unpooled.wrappedBuffer(read, readOfSocket());

    ByteBuf kept = keep(reads.slice(READ_BYTES - 100, MIN_SHARED_BYTES));

    assertThat(kept.nioBuffer().isDirect()).isTrue();
    assertThat(reads.release()).isTrue();
    assertThat(kept.release()).isTrue();
  }

  private static ByteBuf readOfSocket() {
    ByteBuf read = Unpooled.directBuffer(READ_BYTES);
    while (read.isWritable()) {
      read.writeInt(read.writerIndex());
    }
    return read;
  }

  /** Returns what gRPC would hold for a stream that is not read. */
  private static ByteBuf keep(ByteBuf frame) throws Http2Exception {
    ByteBuf sent = frame.duplicate();
    var channel = new EmbeddedChannel(new ChannelInboundHandlerAdapter());
    var grpc =
        new Http2FrameAdapter() {
          @Override
          public int onDataRead(
              ChannelHandlerContext context, int id, ByteBuf data, int padding, boolean end) {
            channel.writeInbound(data.retain());
            return padding;
          }
        };
    new FrameCopier(grpc).onDataRead(channel.pipeline().firstContext(), 3, frame, 0, false);
    ByteBuf kept = channel.readInbound();
    channel.finish();
    assertThat(kept).isEqualTo(sent);
    return kept;
  }
}

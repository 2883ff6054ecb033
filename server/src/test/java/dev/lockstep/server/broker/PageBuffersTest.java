package dev.lockstep.server.broker;

import static dev.lockstep.server.broker.PageBuffers.SLAB_BYTES;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;

class PageBuffersTest {
  private final PageBuffers buffers = new PageBuffers(SLAB_BYTES);

  @Test
  void theBuffersOfAnAnswerDoNotOverlap() {
    try (PageBuffers.Lease lease = buffers.lease()) {
      ByteBuffer first = lease.allocate(Integer.BYTES).putInt(0, 1);
      ByteBuffer second = lease.allocate(Integer.BYTES).putInt(0, 2);

      assertThat(first.getInt(0)).isEqualTo(1);
      assertThat(second.isDirect()).isTrue();
    }
  }

  @Test
  void whatIsLentGoesToNobodyElseAndComesBackOnce() {
    PageBuffers.Lease slow = buffers.lease();
    assertThat(slow.allocate(1).isDirect()).isTrue();
    assertThat(buffers.lease().allocate(1).isDirect()).isFalse();

    slow.close();
    slow.close();

    assertThat(buffers.lease().allocate(1).isDirect()).isTrue();
    assertThat(slow.allocate(1).isDirect()).isFalse();
  }

  @Test
  void aBatchLargerThanASlabGoesToTheHeap() {
    assertThat(buffers.lease().allocate(SLAB_BYTES + 1).remaining()).isEqualTo(SLAB_BYTES + 1);
  }
}

package dev.lockstep.server.storage.journal;

import static dev.lockstep.server.storage.journal.ReadCache.SLAB_BYTES;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Ticker;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class ReadCacheTest {
  private long nowNanos;
  private final Ticker clock =
      new Ticker() {
        @Override
        public long read() {
          return nowNanos;
        }
      };
  private final ReadCache cache = new ReadCache(2L * SLAB_BYTES, clock);
  private final List<Long> loaded = new ArrayList<>();

  @Test
  void eachBatchIsLoadedOnceAndIntoAPlaceOfItsOwn() {
    ByteBuffer first = pin(1, Long.BYTES).load(this::fill);
    ByteBuffer second = pin(2, Long.BYTES).load(this::fill);

    assertThat(pin(1, Long.BYTES).load(this::fill)).isEqualTo(first);
    assertThat(List.of(first.getLong(), second.getLong())).containsExactly(1L, 2L);
    assertThat(loaded).containsExactly(1L, 2L);
  }

  @Test
  void aBatchStaysUntilItsLastReaderIsDone() {
    ReadCache.Entry slow = pin(1, SLAB_BYTES);
    ByteBuffer beingSent = slow.load(this::fill);
    readWholeSlabs(1, 2, 3, 4);
    assertThat(beingSent.getLong(0)).isEqualTo(1);

    slow.unpin();
    readWholeSlabs(5, 4, 1);

    assertThat(loaded).containsExactly(1L, 2L, 3L, 4L, 5L, 1L);
  }

  @Test
  void thereIsNoRoomBeyondTheBoundOrForABatchLargerThanASlab() {
    assertThat(cache.pin(1, SLAB_BYTES + 1)).isNull();
    assertThat(cache.pin(2, SLAB_BYTES)).isNotNull();
    assertThat(cache.pin(3, SLAB_BYTES)).isNotNull();
    assertThat(cache.pin(4, 1)).isNull();
  }

  @Test
  void readingAheadPausesUntilItsBatchesAreAskedForOrEvicted() {
    int quarter = SLAB_BYTES / 2;
    requireNonNull(cache.pinAhead(1, quarter)).unpin();
    assertThat(cache.pinAhead(2, quarter)).isNull();

    pin(1, quarter).unpin();
    requireNonNull(cache.pinAhead(2, quarter)).unpin();
    assertThat(cache.pinAhead(3, quarter)).isNull();

    readWholeSlabs(4, 5);
    assertThat(cache.pinAhead(3, quarter)).isNotNull();
  }

  @Test
  void aBatchThatTookLongIsKnownToComeFromTheDisk() {
    pin(1, SLAB_BYTES).load((address, target) -> nowNanos += 200_000);
    pin(2, SLAB_BYTES).load((address, target) -> nowNanos += 2_000_000);

    assertThat(pin(1, SLAB_BYTES).wasSlowToLoad()).isFalse();
    assertThat(pin(2, SLAB_BYTES).wasSlowToLoad()).isTrue();
  }

  @Test
  void afterAFailedLoadTheNextReaderTries() {
    ReadCache.Source failing =
        (address, target) -> {
          throw new IllegalStateException();
        };
    assertThatThrownBy(() -> pin(1, Long.BYTES).load(failing))
        .isInstanceOf(IllegalStateException.class);

    assertThat(pin(1, Long.BYTES).load(this::fill).getLong()).isEqualTo(1);
  }

  private void readWholeSlabs(long... addresses) {
    for (long address : addresses) {
      ReadCache.Entry entry = pin(address, SLAB_BYTES);
      assertThat(entry.load(this::fill).getLong()).isEqualTo(address);
      entry.unpin();
    }
  }

  private ReadCache.Entry pin(long address, int length) {
    return requireNonNull(cache.pin(address, length));
  }

  private void fill(long address, ByteBuffer target) {
    loaded.add(address);
    target.putLong(address);
  }
}

package dev.lockstep.statemachine.store;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WriteBuffersTest {
  private static final byte[] KEY = Keys.of('a');

  @TempDir private Path directory;

  @Test
  void bufferedRowsAreReadAtOnceAndKeepTheirOrderWithOtherWrites() {
    try (StateStore store = open()) {
      Keyspace keyspace = store.keyspace(1);
      keyspace.writeBuffered(put(1));
      keyspace.writeBuffered(put(2));
      assertThat(valueIn(keyspace)).containsExactly(2);

      keyspace.writeBuffered(put(3));
      keyspace.write(put(4));
      assertThat(valueIn(keyspace)).containsExactly(4);

      keyspace.writeBuffered(put(5));
      keyspace.writeBuffered(new RowBatch().delete(KEY));
      assertThat(valueIn(keyspace)).isNull();
    }
  }

  @Test
  void aFlushMakesBufferedRowsDurableButNotThoseOfADroppedKeyspace() {
    try (StateStore store = open()) {
      store.keyspace(1).writeBuffered(put(1));
      store.keyspace(2).writeBuffered(put(2));
      store.drop(2);
      store.compactDropped();
      store.flush();
    }

    try (StateStore store = open()) {
      assertThat(valueIn(store.keyspace(1))).containsExactly(1);
      // It gets the number of the one that was dropped.
      assertThat(valueIn(store.keyspace(3))).isNull();
    }
  }

  @Test
  void allBuffersTogetherStayWithinTheirBound() {
    List<Object> writes = new ArrayList<>();
    var buffers = new WriteBuffers(writes::add, /* maxBytes= */ 1000);

    for (int keyspace = 0; keyspace < 100; keyspace++) {
      buffers.create(keyspace).add(put(1));
      assertThat(buffers.bytes()).isBetween(1L, 1000L);
    }
    buffers.drainAll();

    assertThat(buffers.bytes()).isZero();
    assertThat(writes).hasSize(100);
  }

  private StateStore open() {
    return StateStore.open(directory, "test", 16 << 20, failure -> {});
  }

  private static RowBatch put(int value) {
    return new RowBatch().put(KEY, new byte[] {(byte) value});
  }

  private static byte @Nullable [] valueIn(Keyspace keyspace) {
    try (RowView rows = keyspace.view()) {
      return rows.get(KEY);
    }
  }
}

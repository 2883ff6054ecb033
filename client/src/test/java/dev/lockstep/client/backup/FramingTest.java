package dev.lockstep.client.backup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.api.backup.Entry;
import dev.lockstep.api.backup.Opening;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FramingTest {
  private static final int LARGEST_ENTRY_BYTES = 4 << 20;

  /** Two tags, and two lengths of four bytes. */
  private static final int ENVELOPE_BYTES = 10;

  @Test
  void anEntryOf4MiBIsReadAndOneByteMoreIsDamage(@TempDir Path directory) throws IOException {
    Path file = directory.resolve("backup");
    try (var channel =
        FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
      var writer = new FrameWriter(channel);
      writer.write(entryOf(LARGEST_ENTRY_BYTES));
      writer.write(entryOf(LARGEST_ENTRY_BYTES + 1));
      writer.flush();
    }

    try (var reader = new FrameReader(file)) {
      reader.readPreamble();
      assertThat(reader.next().getSerializedSize()).isEqualTo(LARGEST_ENTRY_BYTES);
      assertThatThrownBy(reader::next).hasMessageContaining("is longer than any can be");
    }
  }

  private static Entry.Builder entryOf(int bytes) {
    return Entry.newBuilder()
        .setOpening(Opening.newBuilder().setBackupId("x".repeat(bytes - ENVELOPE_BYTES)));
  }
}

package dev.lockstep.server.repair;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.Sums;
import dev.lockstep.server.config.NodeConfig;
import dev.lockstep.server.disk.DataDirectory;
import dev.lockstep.server.disk.Disk;
import dev.lockstep.statemachine.batches.BatchRows;
import dev.lockstep.statemachine.batches.Digests;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowView;
import dev.lockstep.statemachine.store.Slot;
import dev.lockstep.statemachine.store.StateStore;
import dev.lockstep.wire.Batches;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.stream.Stream;

/** Damages the files of a node that is stopped. */
record Tampering(NodeConfig node) {
  /** Flips a byte wherever the text stands in files with the suffix, which must be somewhere. */
  void flip(String text, String suffix) throws IOException {
    int flipped = 0;
    try (Stream<Path> files = Files.walk(node.dataDirectory())) {
      for (Path file : files.filter(path -> path.toString().endsWith(suffix)).toList()) {
        String content = Files.readString(file, ISO_8859_1);
        if (content.contains(text)) {
          Files.writeString(file, content.replace(text, "#" + text.substring(1)), ISO_8859_1);
          flipped++;
        }
      }
    }
    assertThat(flipped).as("files with the text").isPositive();
  }

  /**
   * Replaces the value of a small record that is alone in its batch, with every checksum right.
   *
   * @param withDigests whether the replica's digests follow too, as if it had applied this record
   */
  void forge(long offset, String value, boolean withDigests) throws IOException {
    try (var directory = DataDirectory.open(node.dataDirectory(), node.name(), Disk.REAL);
        var store =
            StateStore.open(
                directory.state(),
                directory.identity().getIncarnation(),
                16 << 20,
                failure -> {})) {
      // The topic created last.
      Slot slot = store.slot(Collections.max(store.slots().keySet()));
      var rows = new RowBatch();
      try (RowView view = slot.view()) {
        BatchRow row = view.find(BatchRows.keyAt(offset), BatchRow.parser()).orElseThrow();
        BatchRow forged = withValue(row, value);
        rows.put(BatchRows.keyAt(offset), forged);
        if (withDigests) {
          var head = view.find(Keys.of(BatchRows.HEAD), LogHead.parser()).orElseThrow().toBuilder();
          Sums sums =
              Digests.plus(Digests.minus(head.getSums(), Digests.of(row)), Digests.of(forged));
          head.setSums(sums).getOpenRangeBuilder().setSums(sums);
          rows.put(Keys.of(BatchRows.HEAD), head.build());
        }
      }
      slot.write(rows);
      store.flush();
    }
  }

  private static BatchRow withValue(BatchRow row, String value) throws IOException {
    RecordList.Builder records = RecordList.parseFrom(row.getPayload()).toBuilder();
    records.getRecordsBuilder(0).setValue(ByteString.copyFromUtf8(value));
    ByteString payload = records.build().toByteString();
    return row.toBuilder()
        .setPayload(payload)
        .setHeader(
            row.getHeader().toBuilder()
                .setUncompressedBytes(payload.size())
                .setCrc32C(Batches.checksum(payload)))
        .build();
  }
}

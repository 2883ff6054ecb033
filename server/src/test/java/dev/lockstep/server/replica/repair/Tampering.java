package dev.lockstep.server.replica.repair;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.internal.state.LogHead;
import dev.lockstep.internal.state.Sums;
import dev.lockstep.server.runtime.config.NodeConfig;
import dev.lockstep.server.storage.disk.DataDirectory;
import dev.lockstep.server.storage.disk.Disk;
import dev.lockstep.statemachine.batches.BatchRows;
import dev.lockstep.statemachine.batches.Digests;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowView;
import dev.lockstep.statemachine.store.StateStore;
import dev.lockstep.wire.Batches;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Damages the files of a node. Only {@link #flip} may be used while it runs. */
record Tampering(NodeConfig node) {
  /** Flips a byte wherever the text stands in files with the suffix, which must be somewhere. */
  void flip(String text, String suffix) throws IOException {
    List<Path> files = filesWith(text, suffix);
    assertThat(files).as("files with the text").isNotEmpty();
    for (Path file : files) {
      String content = Files.readString(file, ISO_8859_1);
      try (var bytes = new RandomAccessFile(file.toFile(), "rwd")) {
        for (int at = content.indexOf(text); at >= 0; at = content.indexOf(text, at + 1)) {
          bytes.seek(at);
          bytes.write('#');
        }
      }
    }
  }

  boolean holds(String text, String suffix) throws IOException {
    return !filesWith(text, suffix).isEmpty();
  }

  private List<Path> filesWith(String text, String suffix) throws IOException {
    var found = new ArrayList<Path>();
    for (String directory : List.of("journal", "state")) {
      for (File file : node.dataDirectory().resolve(directory).toFile().listFiles()) {
        try {
          if (file.getName().endsWith(suffix)
              && Files.readString(file.toPath(), ISO_8859_1).contains(text)) {
            found.add(file.toPath());
          }
        } catch (NoSuchFileException e) {
          // The node has just reclaimed it.
        }
      }
    }
    return found;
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
      Keyspace keyspace = store.keyspace(Collections.max(store.keyspaces().keySet()));
      var rows = new RowBatch();
      try (RowView view = keyspace.view()) {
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
      keyspace.write(rows);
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

package dev.lockstep.server.replica.repair;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;

import com.google.protobuf.util.JsonFormat;
import dev.lockstep.api.v1.Record;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.server.storage.disk.Disk;
import dev.lockstep.statemachine.batches.BatchRows;
import dev.lockstep.statemachine.batches.Digests;
import dev.lockstep.statemachine.batches.StoredRecords;
import dev.lockstep.statemachine.transfer.ConflictingBatches;
import java.io.IOException;
import java.io.Writer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Iterator;

/**
 * Keeps the records that a repair is about to replace with a majority's. The majority is almost
 * surely right, but if it has forgotten a write, these are the only copy.
 */
public record SupersededRecords(Path directory, Disk disk) {
  private static final JsonFormat.Printer JSON =
      JsonFormat.printer().omittingInsignificantWhitespace();

  /** Returns the file once it is durable. A repair that is tried again writes the same one. */
  Path keep(long group, BatchRow first, ConflictingBatches conflicts) throws IOException {
    Files.createDirectories(directory);
    disk.syncDirectory(directory.resolveSibling("."));
    Path file =
        directory.resolve(
            "%s-%s-%x.jsonl"
                .formatted(group, first.getBaseOffset(), Digests.of(first).getDigest()));
    Path draft = directory.resolve(group + ".new");
    try (FileChannel channel = FileChannel.open(draft, CREATE, WRITE, TRUNCATE_EXISTING);
        Writer out = Channels.newWriter(channel, UTF_8)) {
      for (Iterator<BatchRow> batches = conflicts.batches().iterator(); batches.hasNext(); ) {
        for (Record record : StoredRecords.decode(BatchRows.toStored(batches.next()))) {
          out.write(JSON.print(record) + "\n");
        }
      }
      out.flush();
      disk.sync(draft, channel);
    }
    disk.rename(draft, file);
    disk.syncDirectory(directory);
    return file;
  }
}

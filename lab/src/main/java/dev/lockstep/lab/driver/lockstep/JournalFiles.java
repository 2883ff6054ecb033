package dev.lockstep.lab.driver.lockstep;

import dev.lockstep.lab.driver.PartitionDriver.StoredRecord;
import dev.lockstep.lab.history.ReadRecord;
import dev.lockstep.lab.host.DataFiles;
import dev.lockstep.lab.journal.LogChange;
import dev.lockstep.lab.journal.LogEntry;
import dev.lockstep.lab.journal.SyncBatches;
import dev.lockstep.statemachine.metadata.GroupIds;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * A Lockstep node's journal. No call shows entries that are not committed, and those are what a
 * change of leader is about.
 *
 * <p>It is for a young node with one partition and no compression: nothing is purged or reclaimed.
 */
record JournalFiles(Path data) {

  /** With the offsets that they get if they commit. A batch that was retried counts once. */
  List<StoredRecord> records() {
    var logs = new TreeMap<Long, NavigableMap<Long, LogEntry>>();
    for (ByteBuffer segment : DataFiles.readAll(data.resolve("journal"), ".segment")) {
      SyncBatches.changesIn(segment).forEach(change -> replay(change, logs));
    }
    logs.remove(GroupIds.METADATA);
    var records = new LinkedHashMap<Long, StoredRecord>();
    // The other groups are coordinators, whose commands carry no records.
    for (LogEntry raftEntry :
        logs.values().stream().flatMap(log -> log.values().stream()).toList()) {
      for (var record : raftEntry.records()) {
        ReadRecord entry = ReadRecord.of(records.size(), record);
        records.putIfAbsent(entry.id(), new StoredRecord(entry, raftEntry.position().term()));
      }
    }
    return List.copyOf(records.values());
  }

  private static void replay(LogChange change, Map<Long, NavigableMap<Long, LogEntry>> logs) {
    NavigableMap<Long, LogEntry> log =
        logs.computeIfAbsent(change.group(), group -> new TreeMap<>());
    if (change instanceof LogChange.Put put) {
      log.put(put.entry().position().index(), put.entry());
    } else if (change instanceof LogChange.Truncate truncate) {
      log.tailMap(truncate.fromIndex()).clear();
    }
  }
}

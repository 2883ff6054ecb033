package dev.lockstep.lab.rig;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.lab.history.Entry;
import dev.lockstep.lab.host.DataFiles;
import dev.lockstep.lab.host.LabException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * A Lockstep node's journal, read by the format in docs/storage.md. No call shows entries that are
 * not committed, and those are what a change of leader is about.
 *
 * <p>It is for a young node with one partition and no compression: nothing is purged or reclaimed.
 */
record JournalFiles(Path data) {
  private static final int BLOCK_BYTES = 4096;
  private static final int HEADER_BYTES = 36;
  private static final int MAGIC = 0x4c534a31;
  private static final int DIRECTORY_LENGTH_AT = 20;
  private static final byte PUT = 1;
  private static final byte TRUNCATE = 2;
  private static final long METADATA_GROUP = 0;

  private record RaftEntry(long term, ByteBuffer command) {}

  /** With the offsets that they get if they commit. A batch that was retried counts once. */
  List<Rig.Stored> records() {
    var logs = new TreeMap<Long, NavigableMap<Long, RaftEntry>>();
    for (byte[] segment : DataFiles.readAll(data.resolve("journal"), ".segment")) {
      replay(ByteBuffer.wrap(segment), logs);
    }
    logs.remove(METADATA_GROUP);
    var records = new LinkedHashMap<Long, Rig.Stored>();
    // The other groups are coordinators, whose commands carry no records.
    for (RaftEntry raftEntry :
        logs.values().stream().flatMap(log -> log.values().stream()).toList()) {
      for (var record : recordsIn(raftEntry.command())) {
        Entry entry =
            Entry.of(
                records.size(),
                record.getHeaders(0).getValue().toByteArray(),
                record.getKey().toByteArray(),
                record.hasValue() ? record.getValue().toByteArray() : null);
        records.putIfAbsent(entry.id(), new Rig.Stored(entry, raftEntry.term()));
      }
    }
    return List.copyOf(records.values());
  }

  /** Stops at a round that is not whole. */
  private static void replay(ByteBuffer segment, Map<Long, NavigableMap<Long, RaftEntry>> logs) {
    for (int at = 0; at + BLOCK_BYTES <= segment.limit() && segment.getInt(at) == MAGIC; ) {
      int directoryBytes = segment.getInt(at + DIRECTORY_LENGTH_AT);
      int dataBytes = segment.getInt(at + DIRECTORY_LENGTH_AT + Integer.BYTES);
      int unpadded = 2 * (HEADER_BYTES + directoryBytes) + dataBytes;
      int end = at + (unpadded + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
      if (end > segment.limit() || segment.getInt(end - HEADER_BYTES) != MAGIC) {
        return;
      }
      ByteBuffer directory = segment.slice(at + HEADER_BYTES, directoryBytes);
      ByteBuffer commands = segment.slice(at + HEADER_BYTES + directoryBytes, dataBytes);
      while (directory.hasRemaining()) {
        replayFrame(directory, commands, logs);
      }
      at = end;
    }
  }

  private static void replayFrame(
      ByteBuffer directory, ByteBuffer commands, Map<Long, NavigableMap<Long, RaftEntry>> logs) {
    byte type = directory.get();
    NavigableMap<Long, RaftEntry> log =
        logs.computeIfAbsent(directory.getLong(), group -> new TreeMap<>());
    ByteBuffer command = take(commands, directory.getInt());
    take(directory, /* the checksum's */ Integer.BYTES);
    ByteBuffer body = take(directory, directory.getInt());
    if (type == PUT) {
      log.put(body.getLong(), new RaftEntry(body.getLong(), command));
    } else if (type == TRUNCATE) {
      log.tailMap(body.getLong()).clear();
    }
  }

  private static List<dev.lockstep.api.v1.Record> recordsIn(ByteBuffer command) {
    var records = new ArrayList<dev.lockstep.api.v1.Record>();
    // A configuration has no command.
    if (command.hasRemaining()) {
      take(command, /* the version's */ Byte.BYTES);
      try {
        for (Operation operation :
            Command.parseFrom(take(command, command.getInt())).getOperationsList()) {
          records.addAll(
              RecordList.parseFrom(take(command, operation.getPayloadBytes())).getRecordsList());
        }
      } catch (InvalidProtocolBufferException e) {
        throw new LabException("Cannot read a journal", e);
      }
    }
    return records;
  }

  private static ByteBuffer take(ByteBuffer from, int bytes) {
    ByteBuffer taken = from.slice(from.position(), bytes);
    from.position(from.position() + bytes);
    return taken;
  }
}

package dev.lockstep.client.backup;

import dev.lockstep.api.v1.EncodedBatch;
import dev.lockstep.api.v1.RestoreBatchesRequest;
import dev.lockstep.api.v1.RestoreSource;
import dev.lockstep.api.v1.StoredBatch;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.routing.ErrorTranslator;
import dev.lockstep.wire.Limits;
import java.util.ArrayList;
import java.util.List;

/** Sends one partition its batches in chunks, leaving out those that it has. */
final class PartitionRestore {
  /** About as much as a leader puts in one entry. A larger batch travels alone. */
  private static final int CHUNK_BYTES = 1 << 20;

  private final PartitionCalls calls;
  private final RestoreSource source;
  private final List<StoredBatch> gathered = new ArrayList<>();
  private long gatheredBytes;
  private long gatheredUncompressedBytes;
  private long restored;

  private PartitionRestore(PartitionCalls calls, RestoreSource source) {
    this.calls = calls;
    this.source = source;
    restored = source.getStartOffset();
  }

  /** Closes the partition to producers, and learns how far an earlier run has come. */
  static PartitionRestore claim(PartitionCalls calls, RestoreSource source) {
    var restore = new PartitionRestore(calls, source);
    restore.send(source.getStartOffset());
    return restore;
  }

  void add(StoredBatch stored) {
    EncodedBatch batch = stored.getBatch();
    if (!gathered.isEmpty() && !hasRoomFor(batch)) {
      sendUpTo(stored.getBaseOffset());
    }
    if (!isStored(stored)) {
      gathered.add(stored);
      gatheredBytes += batch.getPayload().size();
      gatheredUncompressedBytes += batch.getUncompressedBytes();
    }
  }

  /** Opens the partition to producers. */
  void finish() {
    sendUpTo(source.getEndOffset());
  }

  private boolean hasRoomFor(EncodedBatch batch) {
    return gathered.size() < Limits.MAX_BATCHES_PER_RESTORE
        && gatheredBytes + batch.getPayload().size() <= CHUNK_BYTES
        && gatheredUncompressedBytes + batch.getUncompressedBytes()
            <= Limits.MAX_UNCOMPRESSED_BATCH_BYTES;
  }

  /** Chunks end between batches, and the first batch may begin below the start. */
  private boolean isStored(StoredBatch stored) {
    return Math.max(stored.getBaseOffset(), source.getStartOffset()) < restored;
  }

  /** It takes more than one call only if another run has stored a part of the chunk. */
  private void sendUpTo(long next) {
    while (restored < next) {
      send(next);
      gathered.removeIf(this::isStored);
    }
    gatheredBytes = 0;
    gatheredUncompressedBytes = 0;
  }

  private void send(long next) {
    try {
      restored =
          calls.restore(
              RestoreBatchesRequest.newBuilder()
                  .setSource(source)
                  .setFromOffset(restored)
                  .setNextOffset(next)
                  .addAllBatches(gathered));
    } catch (LockstepException e) {
      throw ErrorTranslator.cannot("restore " + calls.partition(), e);
    }
  }
}

package dev.lockstep.server.coordinator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.NotePurges;
import dev.lockstep.server.storage.journal.Journal;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.Limits;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;

class MissedDeleteMonitorTest {
  @Test
  void theNotesForAllOffsetsOfTheLargestGroupFitRaftEntries() {
    int offsets = 2 * Coordination.KIP_848_GROUP.partitions();
    Position position =
        Position.newBuilder()
            .setTopic("t".repeat(Limits.MAX_TOPIC_NAME_LENGTH))
            .setTopicId(new UUID(0, 1).toString())
            .setOffset(Long.MAX_VALUE)
            .build();

    NotePurges.Seen.Builder seen = NotePurges.Seen.newBuilder().setPosition(position);
    seen.getPartitionBuilder()
        .setStartOffset(Long.MAX_VALUE)
        .setPurgedEnd(Long.MAX_VALUE)
        .setCleanedOffset(Long.MAX_VALUE)
        .setStableOffset(Long.MAX_VALUE);

    List<NotePurges> notes =
        MissedDeleteMonitor.notesOf("indexer", Collections.nCopies(offsets, seen.build()));

    assertThat(notes.stream().mapToInt(NotePurges::getSeenCount).sum()).isEqualTo(offsets);
    assertThat(notes.stream().map(NotePurges::getSerializedSize))
        .allMatch(bytes -> bytes < Journal.MAX_ENTRY_BYTES);
  }
}

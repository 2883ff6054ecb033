package dev.lockstep.client.backup;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.backup.GroupEntry;
import dev.lockstep.api.v1.DeleteCheck;
import dev.lockstep.api.v1.Position;
import dev.lockstep.wire.Coordination;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GroupOffsetTest {
  @ParameterizedTest
  @ValueSource(ints = {0, Coordination.MAX_OFFSET_METADATA_BYTES})
  void aGroupThatFitsNoEntryComesBackWholeFromSeveral(int metadataBytes) {
    String metadata = "m".repeat(metadataBytes);
    Position.Builder position = Position.newBuilder().setTopic("t".repeat(249));
    List<GroupOffset> offsets =
        IntStream.range(0, 16_384)
            .mapToObj(
                number ->
                    new GroupOffset(
                        position.setPartition(number).build(),
                        number % 16 == 0 ? metadata : "",
                        number % 8 == 0
                            ? check(number).setMissedDelete(true).build()
                            : DeleteCheck.getDefaultInstance()))
            .toList();

    List<GroupEntry> entries = GroupOffset.entriesOf("indexer", offsets);

    assertThat(entries).allMatch(entry -> entry.getSerializedSize() < 2 << 20);
    assertThat(
            entries.stream()
                .flatMap(
                    entry ->
                        GroupOffset.zip(
                            entry.getPositionsList(),
                            entry.getMetadataList(),
                            entry.getDeleteChecksList())
                            .stream()))
        .isEqualTo(offsets);
  }

  @Test
  void aPurgeUpToTheEndOfTheCopyCountsAgainstAKafkaGroup() {
    assertThat(hasMissed(check(0), 10, 10)).isFalse();
    assertThat(hasMissed(check(0), 10, 11)).isTrue();
    assertThat(hasMissed(check(11), 10, 11)).as("gone before it began").isFalse();
    assertThat(hasMissed(check(0).setUncheckedFrom(9), 10, 10)).isTrue();
  }

  private static boolean hasMissed(DeleteCheck.Builder check, long offset, long purgedEnd) {
    return GroupOffsetsBackup.compared(check.build(), offset, purgedEnd).getMissedDelete();
  }

  private static DeleteCheck.Builder check(long purgedEnd) {
    return DeleteCheck.newBuilder().setPurgedEnd(purgedEnd);
  }
}

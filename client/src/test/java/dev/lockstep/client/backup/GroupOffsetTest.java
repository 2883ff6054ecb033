package dev.lockstep.client.backup;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.backup.GroupEntry;
import dev.lockstep.api.v1.Position;
import dev.lockstep.wire.Coordination;
import java.util.List;
import java.util.stream.IntStream;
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
                        position.setPartition(number).build(), number % 16 == 0 ? metadata : ""))
            .toList();

    List<GroupEntry> entries = GroupOffset.entriesOf("indexer", offsets);

    assertThat(entries).allMatch(entry -> entry.getSerializedSize() < 2 << 20);
    assertThat(
            entries.stream()
                .flatMap(
                    entry ->
                        GroupOffset.zip(entry.getPositionsList(), entry.getMetadataList())
                            .stream()))
        .isEqualTo(offsets);
  }
}

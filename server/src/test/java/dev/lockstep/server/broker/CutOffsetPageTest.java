package dev.lockstep.server.broker;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.v1.FetchCutOffsetsResponse;
import dev.lockstep.api.v1.Position;
import dev.lockstep.api.v1.ResourceKind;
import dev.lockstep.api.v1.Right;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.server.security.Caller;
import dev.lockstep.wire.Coordination;
import dev.lockstep.wire.Limits;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class CutOffsetPageTest {
  private static final int PARTITIONS = 1100;
  private static final String METADATA = "m".repeat(Coordination.MAX_OFFSET_METADATA_BYTES);

  /** It may know of the topic and of one group. */
  private record Reader(String name) implements Caller {
    @Override
    public boolean may(Right right, ResourceKind kind, String resource) {
      return kind == ResourceKind.RESOURCE_KIND_TOPIC || resource.equals(name);
    }

    @Override
    public boolean mayAnywhere(Right right, ResourceKind kind) {
      return true;
    }

    @Override
    public OptionalInt number() {
      return OptionalInt.empty();
    }

    @Override
    public void requireAnyRule() {}
  }

  @Test
  void aGroupThatFitsNoMessageGoesOnOverPagesAndAHiddenOneCountsOnce() {
    var rows = new ArrayList<OffsetRow>();
    for (String group : List.of("hidden", "seen")) {
      for (int partition = 0; partition < PARTITIONS; partition++) {
        OffsetRow.Builder row = OffsetRow.newBuilder().setGroup(group);
        row.getPositionBuilder().setTopic("orders").setPartition(partition);
        row.getKafkaBuilder().setMetadata(METADATA);
        rows.add(row.build());
      }
    }

    var pages = new ArrayList<FetchCutOffsetsResponse>();
    for (CutOffsetPage next = CutOffsetPage.of(""); next.coordinator() == 0; ) {
      FetchCutOffsetsResponse page = next.read(rows, new Reader("seen"));
      pages.add(page);
      next = CutOffsetPage.of(page.getNextPageToken());
    }

    assertThat(pages).allMatch(page -> page.getSerializedSize() < Limits.MAX_GRPC_MESSAGE_BYTES);
    assertThat(pages.stream().mapToInt(FetchCutOffsetsResponse::getHiddenGroups).sum()).isOne();
    var groups = pages.stream().flatMap(page -> page.getGroupsList().stream()).toList();
    assertThat(
            groups.stream()
                .flatMap(group -> group.getPositionsList().stream())
                .map(Position::getPartition))
        .isEqualTo(IntStream.range(0, PARTITIONS).boxed().toList());
    assertThat(groups.stream().flatMap(group -> group.getMetadataList().stream()))
        .hasSize(PARTITIONS)
        .containsOnly(METADATA);
  }
}

package dev.lockstep.statemachine.simulation;

import dev.lockstep.api.v1.Record;
import dev.lockstep.internal.state.BatchRow;
import dev.lockstep.statemachine.batches.BatchRows;
import dev.lockstep.statemachine.compaction.CompactionGate;
import dev.lockstep.statemachine.store.RowCursor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A group of three for scripted scenarios. The simulation's checks run on all that it does. */
abstract class ThreeReplicaFixture {
  SimulatedRaftGroup group;

  @BeforeEach
  void createGroup(@TempDir Path root) {
    group = new SimulatedRaftGroup(root, CompactionGate.EVERY_MEMBER, "a", "b", "c");
  }

  @AfterEach
  void close() {
    group.close();
  }

  List<Long> offsets() {
    return ReplicaContents.records(group.reference).stream().map(Record::getOffset).toList();
  }

  List<BatchRow> batches() {
    var batches = new ArrayList<BatchRow>();
    try (RowCursor rows = group.reference.keyspace().cursor()) {
      rows.forEach(BatchRows.BATCH, BatchRow.parser(), batches::add);
    }
    return batches;
  }
}

package dev.lockstep.statemachine.partition;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.Coordinate;
import dev.lockstep.internal.state.GroupRow;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.statemachine.replica.Commands;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.RowBatch;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A coordinator in a real store. Closing it checks that its rows say what its memory did. */
final class StoredCoordinator implements AutoCloseable {
  private final StoredPartition partition;
  private final AtomicReference<Keyspace> keyspace = new AtomicReference<>();
  private long timeMs = 1;

  StoredCoordinator() {
    try {
      partition =
          new StoredPartition(
              (opened, entries) -> {
                keyspace.set(opened);
                return new PartitionLog(opened, entries, Coordinator::new);
              });
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  Coordinator state() {
    return Coordinator.of(partition.log());
  }

  /** For a group that would take too long to build by joins. */
  void store(GroupRow group) {
    Objects.requireNonNull(keyspace.get())
        .write(new RowBatch().put(Keys.of('g', group.getName()), group));
    partition.moveBySnapshot();
  }

  void advance(long ms) {
    timeMs += ms;
  }

  Verdict accept(Coordinate.Builder operation) {
    Verdict verdict = apply(operation);
    assertThat(verdict.getRefusal().getMessage()).as("the refusal").isEmpty();
    return verdict;
  }

  /** In one command, which is quicker. */
  void acceptAll(Stream<Coordinate.Builder> operations) {
    List<Operation> all =
        operations.map(each -> Operation.newBuilder().setCoordinate(each).build()).toList();
    assertThat(apply(all)).noneMatch(Verdict::hasRefusal);
  }

  void assertRefuses(Coordinate.Builder operation, Reason reason) {
    Set<Object> before = contents();
    assertThat(apply(operation).getRefusal().getReason()).isEqualTo(reason);
    assertThat(contents()).as("the state after a refusal").isEqualTo(before);
  }

  Verdict apply(Coordinate.Builder operation) {
    return apply(Operation.newBuilder().setCoordinate(operation));
  }

  Verdict apply(Operation.Builder operation) {
    return apply(List.of(operation.build())).get(0);
  }

  private List<Verdict> apply(List<Operation> operations) {
    Command command =
        Command.newBuilder()
            .setLevel(CommandLevels.V3)
            .setTimeMs(timeMs)
            .addAllOperations(operations)
            .build();
    return partition.apply(
        Commands.encode(command, Collections.nCopies(operations.size(), ByteString.EMPTY)));
  }

  /** Goes on with nothing but the rows, in another store. */
  void reload() {
    Set<Object> before = contents();
    partition.moveBySnapshot();
    assertThat(contents()).as("the state, read from its rows").isEqualTo(before);
  }

  private Set<Object> contents() {
    return Stream.<Object>concat(
            state().groups().stream().map(row -> state().group(row.getName())),
            state().holders().stream())
        .collect(Collectors.toSet());
  }

  @Override
  public void close() throws IOException {
    try (partition) {
      reload();
    }
  }
}

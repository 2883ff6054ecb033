package dev.lockstep.statemachine.replica;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.Founding;
import dev.lockstep.statemachine.coordinator.Coordinator;
import dev.lockstep.statemachine.metadata.MetadataState;
import dev.lockstep.statemachine.partition.PartitionLog;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.store.StateStore;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** While a node runs release 0.1.0, its replicas and later ones must store the same bytes. */
class FirstLevelTest {
  private static final long SEED = 1;
  private static final int COMMANDS = 1000;

  /**
   * Later fields that no leader sets below level 3, although they raise no command's level. A field
   * of the API does not belong here, since a leader of 0.1.0 passes on what it does not know.
   */
  private static final Set<String> NEVER_SENT =
      Set.of(
          // Only beside a batch in Kafka's encoding, or in a command of Kafka's. Restores have
          // neither.
          "Append.kafka_producer",
          "BatchHeader.encoding",
          "Enlistment.kafka_epoch",
          "Enlistment.transaction_number",
          // Only apply sets these, in rows.
          "Placement.cancelled",
          "Placement.moved_at_ms",
          "Placement.pinned",
          "Placement.requested",
          "TokenRecord.expires_at_ms",
          "TopicRecord.earlier_partition_counts",
          "TopicRecord.fence_revision",
          "TopicRecord.key_check_partitions",
          "TopicRecord.partition_history_known",
          "TopicShape.offsets_expired",
          // Release 0.1.0 refuses it, so there is no such rule to remove.
          "Right.RIGHT_CREATE");

  /** The batches are small enough to be copied into their rows. */
  private static final EntryStore NO_ENTRIES =
      new EntryStore() {
        @Override
        public ByteString read(long address, int length) {
          throw new AssertionError("A row refers to the journal");
        }

        @Override
        public int segmentOf(long address) {
          return 0;
        }

        @Override
        public Pin pin() {
          return () -> {};
        }
      };

  private final Set<String> sent = new HashSet<>();

  /** The digests are of release 0.1.0's own rows after the same commands, so none may change. */
  @Test
  void commandsGiveTheRowsOfTheFirstReleaseWhateverLaterFieldsTheyCarry(@TempDir Path directory)
      throws IOException {
    try (StateStore store = StateStore.open(directory, "a", 16 << 20, failure -> {})) {
      assertThat(
              digestOf(
                  store.keyspace(1),
                  rows -> new MetadataState(rows, Founding.getDefaultInstance())))
          .as("the metadata")
          .isEqualTo("6757579f9f81765c3e0a4963e252f31a");
      assertThat(
              digestOf(
                  store.keyspace(2), rows -> new PartitionLog(rows, NO_ENTRIES, Coordinator::new)))
          .as("a coordinator")
          .isEqualTo("79aad92c90612b63a6b9c0fe1a990270");
      assertThat(digestOf(store.keyspace(3), rows -> new PartitionLog(rows, NO_ENTRIES)))
          .as("a partition")
          .isEqualTo("b36f41ee8861fb53290bdf468d3545d0");
    }

    assertThat(LaterFields.withoutLevel())
        .filteredOn(field -> !sent.contains(field) && !NEVER_SENT.contains(field))
        .as("later fields to set in FirstLevelCommands, or to give a level in CommandLevels")
        .isEmpty();
  }

  /** Of all rows after each command. */
  private String digestOf(Keyspace keyspace, Function<Keyspace, ReplicaState> open)
      throws IOException {
    ReplicaState state = open.apply(keyspace);
    var commands = new FirstLevelCommands(SEED);
    Hasher digest = Hashing.murmur3_128().newHasher();
    for (int index = 1; index <= COMMANDS; index++) {
      Command command = commands.next(state);
      noteFieldsOf(command);
      var unused = state.apply(1, index, new Payload(FirstLevelCommands.encode(command), 0));
      try (RowCursor rows = keyspace.cursor()) {
        for (rows.seek(new byte[0]); rows.hasRow(); rows.next()) {
          digest.putBytes(rows.key()).putBytes(rows.value());
        }
      }
    }
    return digest.hash().toString();
  }

  private void noteFieldsOf(Object value) {
    if (value instanceof List<?> list) {
      list.forEach(this::noteFieldsOf);
    } else if (value instanceof Message message) {
      for (FieldDescriptor field : message.getAllFields().keySet()) {
        sent.add(LaterFields.nameOf(field));
        noteFieldsOf(message.getField(field));
      }
    }
  }
}

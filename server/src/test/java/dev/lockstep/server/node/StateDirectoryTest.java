package dev.lockstep.server.node;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.lockstep.internal.state.Damage;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.storage.disk.DamageException;
import dev.lockstep.server.storage.disk.DataDirectory;
import dev.lockstep.server.storage.disk.Disk;
import dev.lockstep.server.storage.journal.GroupLog;
import dev.lockstep.server.storage.journal.Journals;
import dev.lockstep.statemachine.replica.DamageMark;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowBatch;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StateDirectoryTest {
  private static final long GROUP = 7;

  @TempDir private Path root;
  private long usableBytes = Long.MAX_VALUE;
  private boolean knownCorrupt;

  @Test
  void noSalvageDeletesTablesThatItCouldNotCopy() throws IOException {
    List<String> values = List.of("before the first", "ahead of #2", "what came last");
    for (String value : values) {
      write(value);
      Files.writeString(root.resolve("state/CURRENT"), "garbage");
    }

    write("after");

    assertThat(allTables()).contains(values);
  }

  @ParameterizedTest
  @ValueSource(strings = {"CURRENT", "MANIFEST-*", "*.sst"})
  void aLostFileIsDamageAndCostsNothingOnceItIsPutBack(String lost) throws IOException {
    use(
        storage -> {
          GroupLog log = storage.journal().log(GROUP);
          log.append(Journals.entry(1, ByteString.EMPTY)).join();
          log.purge(1);
          DamageMark.set(storage.store().keyspace(GROUP), Damage.getDefaultInstance());
        });
    Path file;
    try (DirectoryStream<Path> files = Files.newDirectoryStream(root.resolve("state"), lost)) {
      file = files.iterator().next();
    }
    Files.move(file, root.resolve("elsewhere"));

    assertThatThrownBy(() -> write("value"))
        .isInstanceOf(DamageException.class)
        .hasMessageContaining(file.getFileName() + " is missing");

    Files.move(root.resolve("elsewhere"), file);
    use(storage -> assertThat(DamageMark.of(storage.store().keyspace(GROUP))).isPresent());
  }

  @Test
  void aTableThatIsCutShortIsSalvaged() throws IOException {
    write("value");
    try (DirectoryStream<Path> tables = Files.newDirectoryStream(root.resolve("state"), "*.sst")) {
      Files.write(tables.iterator().next(), new byte[0]);
    }

    write("after");

    assertThat(root.resolve("state.damaged/1")).exists();
  }

  @Test
  void aSalvageThatWouldFillTheDiskWaitsAndSaysWhy() throws IOException {
    write("value");
    Files.writeString(root.resolve("state/CURRENT"), "garbage");
    usableBytes = 1 << 20;

    assertThatThrownBy(() -> write("refused")).hasMessageContainingAll("salvaged", "too full");

    assertThat(root.resolve("state.salvaged")).doesNotExist();
    usableBytes = Long.MAX_VALUE;
    write("after");
  }

  @Test
  void aReplicaThatCannotBeRepairedKeepsOnlyTheStateInWhichItLostItsRows() throws IOException {
    use(storage -> storage.journal().log(GROUP).append(Journals.entry(1, ByteString.EMPTY)).join());
    Files.writeString(root.resolve("state/CURRENT"), "garbage");
    write("the first salvage");
    knownCorrupt = true;
    write("the second");
    write("the third");

    new QuarantinedStates(root.resolve("state.damaged"), Disk.REAL).discardUnneeded(Set.of(GROUP));

    assertThat(root.resolve("state.damaged").toFile().list()).containsExactly("1");
  }

  private void write(String value) throws IOException {
    byte[] bytes = value.getBytes(ISO_8859_1);
    use(storage -> storage.store().keyspace(GROUP).write(new RowBatch().put(Keys.of('z'), bytes)));
  }

  private void use(Consumer<NodeStorage> action) throws IOException {
    Disk disk =
        new Disk() {
          @Override
          public long usableBytes(Path directory) {
            return usableBytes;
          }
        };
    try (var directory = DataDirectory.open(root, "n1", Disk.REAL);
        NodeStorage storage =
            NodeStorage.open(
                directory,
                LocalCluster.tuning(1 << 20, 1 << 20),
                disk,
                knownCorrupt,
                failure -> {})) {
      action.accept(storage);
      storage.store().flush();
    }
  }

  private String allTables() throws IOException {
    var content = new StringBuilder();
    try (Stream<Path> files = Files.walk(root)) {
      for (Path table : files.filter(path -> path.toString().endsWith(".sst")).toList()) {
        content.append(Files.readString(table, ISO_8859_1));
      }
    }
    return content.toString();
  }
}

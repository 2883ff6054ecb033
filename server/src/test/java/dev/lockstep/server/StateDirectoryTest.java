package dev.lockstep.server;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.server.disk.DataDirectory;
import dev.lockstep.server.disk.Disk;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowBatch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StateDirectoryTest {
  @TempDir private Path root;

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

  private void write(String value) throws IOException {
    try (var directory = DataDirectory.open(root, "n1", Disk.REAL);
        Storage storage =
            Storage.open(
                directory,
                LocalCluster.tuning(1 << 20, 1 << 20),
                Disk.REAL,
                false,
                failure -> {})) {
      storage.store().slot(7).write(new RowBatch().put(Keys.of('z'), value.getBytes(ISO_8859_1)));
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

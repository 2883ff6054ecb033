package dev.lockstep.cli.dev;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LauncherTest {
  @Test
  void itGoesByItsNameOnlyWherePathLeadsToIt(@TempDir Path home, @TempDir Path bin)
      throws IOException {
    Path script = Files.createFile(home.resolve("my lockstep"));
    var launcher = new Launcher(script.toString());
    String searchPath = home.resolve("absent") + ":" + bin;
    assertThat(launcher.shellWord(searchPath)).isEqualTo("'" + script + "'");

    Files.createSymbolicLink(bin.resolve("lockstep"), script);
    assertThat(launcher.shellWord(searchPath)).isEqualTo("lockstep");
  }
}

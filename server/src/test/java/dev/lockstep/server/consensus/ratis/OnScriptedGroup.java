package dev.lockstep.server.consensus.ratis;

import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A new {@link ScriptedGroup} for each test, which may close it and put another in its place. */
abstract class OnScriptedGroup {
  ScriptedGroup group;
  @TempDir Path directory;

  @BeforeEach
  void start() throws IOException {
    group = new ScriptedGroup(directory);
  }

  @AfterEach
  void stop() throws IOException {
    group.close();
  }
}

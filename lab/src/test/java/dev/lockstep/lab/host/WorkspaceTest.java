package dev.lockstep.lab.host;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.lab.support.Waiting;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WorkspaceTest {
  @TempDir Path scratch;

  @Test
  void closingWaitsForALeaseAndRefusesLaterWrites() throws IOException {
    var workspace = new Workspace(scratch, scratch.resolve("logs"));
    Path late = workspace.root().resolve("late");
    CompletableFuture<Void> closed;
    try (Workspace.Lease lease = workspace.lease()) {
      closed = CompletableFuture.runAsync(workspace::close);
      Waiting.until("closing to begin", workspace::isClosed);

      assertThatThrownBy(() -> workspace.run("mkdir", "-p", late.toString()))
          .hasMessage("The lab is stopping.");
      Files.createDirectories(late);
      assertThat(closed).isNotDone();
    }
    closed.join();

    assertThat(scratch.toFile().list()).containsExactly("logs");
  }
}

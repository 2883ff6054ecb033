package dev.lockstep.server.security;

import dev.lockstep.api.v1.Reason;
import dev.lockstep.server.runtime.config.CallerLimits;
import dev.lockstep.server.security.audit.AuditLog;
import dev.lockstep.server.security.audit.Source;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.Optional;
import java.util.function.Consumer;

/** The access control of a node without TLS, for a test of a listener by itself. */
public final class OpenAccess {
  public static final Source TEST = new Source(Source.Protocol.GRPC, "127.0.0.1", "Test");

  private OpenAccess() {}

  public static AccessControl of(long memoryBudgetBytes, Consumer<Reason> onRefusal) {
    try {
      Path directory = Files.createTempDirectory(Path.of("target"), "audit");
      var audit = new AuditLog("n1", directory, 16 << 20, InstantSource.system(), () -> {});
      return new AccessControl(
          Optional.empty(), CallerLimits.DEFAULT, memoryBudgetBytes, onRefusal, audit);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}

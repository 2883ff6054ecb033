package dev.lockstep.server.membership;

import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;

import dev.lockstep.internal.state.ChangeMoveSettings;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.wire.ApiException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The throttle of moves and the pause of balancing. They are changed at the controller. */
public record MoveControls(Cluster cluster, InstantSource clock) {
  private static final Logger LOG = LoggerFactory.getLogger(MoveControls.class);

  /** As for catch-up-rate. With less, a source would keep its snapshot for minutes at a time. */
  private static final long MIN_BYTES_PER_SECOND = 256 << 10;

  private static final Duration MAX_PAUSE = Duration.ofDays(365);

  /** 0 if there is none. */
  public long throttle() {
    return cluster.metadataCache().moveSettings().getThrottleBytesPerSecond();
  }

  public CompletableFuture<Void> setThrottle(long bytesPerSecond) {
    if (bytesPerSecond != 0 && bytesPerSecond < MIN_BYTES_PER_SECOND) {
      throw new ApiException(
          REASON_INVALID_REQUEST,
          "A throttle must be at least 256KiB a second, but is %s bytes."
              .formatted(bytesPerSecond));
    }
    return change(ChangeMoveSettings.newBuilder().setThrottleBytesPerSecond(bytesPerSecond))
        .thenRun(
            () ->
                LOG.info(
                    "The throttle of moves is {}",
                    bytesPerSecond == 0 ? "off" : bytesPerSecond + " bytes a second"));
  }

  /** Empty unless it is paused now. */
  public OptionalLong balancingPausedUntilMs() {
    long until = cluster.metadataCache().moveSettings().getBalancingPausedUntilMs();
    return until > clock.millis() ? OptionalLong.of(until) : OptionalLong.empty();
  }

  /** Replaces an earlier pause; 0 ends it. */
  public CompletableFuture<Void> pauseBalancing(long durationMs) {
    if (durationMs < 0 || durationMs > MAX_PAUSE.toMillis()) {
      throw new ApiException(
          REASON_INVALID_REQUEST,
          "Balancing can be paused for up to 365 days, but not for %s ms.".formatted(durationMs));
    }
    return change(ChangeMoveSettings.newBuilder().setPauseBalancingMs(durationMs))
        .thenRun(
            () ->
                LOG.info(
                    "Balancing {}",
                    durationMs == 0 ? "resumes" : "pauses for " + durationMs + " ms"));
  }

  CompletableFuture<Void> pauseBalancingForAtLeast(Duration time) {
    return balancingPausedUntilMs().orElse(0) >= clock.millis() + time.toMillis()
        ? CompletableFuture.completedFuture(null)
        : pauseBalancing(time.toMillis());
  }

  private CompletableFuture<?> change(ChangeMoveSettings.Builder change) {
    return cluster.controller().propose(Operation.newBuilder().setChangeMoveSettings(change));
  }
}

package dev.lockstep.client.routing;

import io.grpc.ChannelCredentials;
import java.lang.System.Logger.Level;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Lets a node send large HTTP/2 frames, and has them parsed where the socket's reads left them.
 * That only saves copies, so it is left out if the application's gRPC has other internal classes.
 */
final class LargeFrames {
  private static final AtomicBoolean LOGGED = new AtomicBoolean();

  private LargeFrames() {}

  /** The credentials must be those of the channel alone, with none for calls. */
  static ChannelCredentials with(ChannelCredentials credentials) {
    try {
      return LargeFrameNegotiators.with(credentials);
    } catch (LinkageError e) {
      noteUnavailable(e);
      return credentials;
    }
  }

  static void noteUnavailable(LinkageError cause) {
    if (!LOGGED.getAndSet(true)) {
      System.getLogger("dev.lockstep.client")
          .log(Level.INFO, "With this release of gRPC, consumers take more CPU time: " + cause);
    }
  }
}

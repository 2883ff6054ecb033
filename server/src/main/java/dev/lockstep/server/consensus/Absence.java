package dev.lockstep.server.consensus;

import dev.lockstep.server.transport.PeerTransport;
import java.time.Duration;

/** Tells a node that may be lost from one that is only busy or restarting. */
public final class Absence {
  private static final Duration BRIEF = Duration.ofMinutes(5);

  private Absence() {}

  /** Only then may a message name {@code cluster recover}, which can lose records. */
  public static boolean mayBeLost(String member, PeerTransport transport) {
    // A node that is being drained still serves, and can be as busy as any other.
    return (transport.isGivenUp(member) && !transport.isDraining(member))
        || transport.peer(member).filter(peer -> peer.downFor().compareTo(BRIEF) > 0).isPresent();
  }
}

package dev.lockstep.server.transport;

import java.io.IOException;

/** A node answered, but is not the one that was dialled, or cannot work with this one. */
public final class RefusedException extends IOException {
  private static final long serialVersionUID = 1L;

  RefusedException(String why) {
    super(why);
  }
}

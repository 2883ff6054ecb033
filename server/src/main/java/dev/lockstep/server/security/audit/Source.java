package dev.lockstep.server.security.audit;

import com.google.common.base.Ascii;

/**
 * Where a call comes from.
 *
 * @param address the IP address at the other end of the connection
 * @param call as its protocol names it. It is never text that the caller has chosen.
 */
public record Source(Protocol protocol, String address, String call) {
  /** How a call has reached this node. */
  public enum Protocol {
    GRPC,
    KAFKA,
    HTTP,
    /** Another node has passed it on. */
    FORWARDED;

    @Override
    public String toString() {
      return Ascii.toLowerCase(name());
    }
  }

  public Source withCall(String other) {
    return new Source(protocol, address, other);
  }
}

package dev.lockstep.server.listener.kafka.api;

/** Something for which Kafka's protocol has no answer but to close the connection. */
public final class ProtocolViolation extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public ProtocolViolation(String message) {
    super(message, null, false, false);
  }
}

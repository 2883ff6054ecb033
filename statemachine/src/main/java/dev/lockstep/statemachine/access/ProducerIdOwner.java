package dev.lockstep.statemachine.access;

/**
 * A producer id ends in its owner's number. So any node can tell who owns an id, and the metadata
 * need not remember the ids that it has issued.
 */
public final class ProducerIdOwner {
  static final int MAX_NUMBER = (1 << 20) - 1;

  /** The number that nodes share. Callers' numbers are higher. */
  public static final int NODES = 0;

  private ProducerIdOwner() {}

  /** An id of that owner, above all up to {@code lastId}. */
  public static long idAfter(long lastId, int owner) {
    return (lastId | MAX_NUMBER) + 1 + owner;
  }

  public static int ownerOf(long producerId) {
    return (int) (producerId & MAX_NUMBER);
  }
}

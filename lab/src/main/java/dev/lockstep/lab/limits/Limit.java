package dev.lockstep.lab.limits;

/**
 * A documented limit, or a few that are reached together. Each method throws if the limit does not
 * hold.
 */
public interface Limit extends AutoCloseable {
  /** The rounds of {@link #write}, from 1. A node is dead in the last. */
  int ROUNDS = 2;

  /** Fills the cluster up to the value, or prepares for requests of that size. */
  void reach();

  /** Writes at the value. */
  void write(int round);

  /** Checks that one more is refused, and changes nothing. */
  void exceed();

  /** Checks, after the restart, that all that was written is there. It is called last. */
  void verify();

  @Override
  default void close() {}
}

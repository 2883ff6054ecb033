package dev.lockstep.lab.host;

/** Something that the lab has made outside its own directory, and must undo. */
interface Possession extends AutoCloseable {
  /** May come twice, from another thread, and before the thing is wholly made. */
  @Override
  void close();
}

package dev.lockstep.server.consensus;

/** Is told what a node's replicas do, on their own threads, and has no say in it. */
public interface ReplicaObserver {
  ReplicaObserver NONE = new ReplicaObserver() {};

  /** The replica leads in this term, or has ceased to lead if it is 0. */
  default void leads(long group, long term) {}

  /** Readers can see the entry. After a restart, the same entry may be applied again. */
  default void applied(long group, long term, long index) {}
}

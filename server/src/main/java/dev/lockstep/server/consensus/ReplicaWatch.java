package dev.lockstep.server.consensus;

import java.util.Collection;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/**
 * The replicas that one background task has to look at: those that were opened, have applied an
 * entry, have won or lost leadership or were closed since it last did. So an idle one costs
 * nothing.
 */
public final class ReplicaWatch {
  /** As a safety net, each pass also takes so many of the others, in turn. */
  private static final int SWEPT_PER_PASS = 8;

  private final Collection<Replica> all;
  private final Set<Replica> pending = ConcurrentHashMap.newKeySet();
  private Iterator<Replica> sweep = Collections.emptyIterator();

  ReplicaWatch(Collection<Replica> all) {
    this.all = all;
  }

  /** For any thread. */
  public void add(Replica replica) {
    pending.add(replica);
  }

  /** For any thread. */
  public void addAll() {
    pending.addAll(all);
  }

  /**
   * One pass, for the task's own thread. If it throws, the next pass makes up for it.
   *
   * @param visitor returns whether the next pass must visit the replica even if it has not changed
   */
  public void visit(Predicate<Replica> visitor) {
    if (!sweep.hasNext()) {
      sweep = all.iterator();
    }
    for (int i = 0; i < SWEPT_PER_PASS && sweep.hasNext(); i++) {
      pending.add(sweep.next());
    }
    RuntimeException failure = null;
    for (Replica replica : List.copyOf(pending)) {
      // Removed first, so that a change during the visit is not lost.
      pending.remove(replica);
      boolean again = true;
      try {
        again = visitor.test(replica);
      } catch (RuntimeException e) {
        // One that fails every time must not keep those behind it from their visits.
        failure = e;
      } finally {
        if (again) {
          pending.add(replica);
        }
      }
    }
    if (failure != null) {
      throw failure;
    }
  }
}

package dev.lockstep.statemachine.simulation;

import dev.lockstep.internal.state.Row;
import dev.lockstep.statemachine.transfer.SnapshotSource;
import java.util.List;

/** Cuts some work short after so many of its steps. */
final class Fuse implements Runnable {
  private static final class Blown extends RuntimeException {
    private static final long serialVersionUID = 1L;
  }

  private int stepsLeft;

  Fuse(int steps) {
    stepsLeft = steps;
  }

  /** Returns whether a fuse blew before the work was done. */
  static boolean cutsShort(Runnable work) {
    try {
      work.run();
      return false;
    } catch (Blown e) {
      return true;
    }
  }

  @Override
  public void run() {
    if (stepsLeft-- <= 0) {
      throw new Blown();
    }
  }

  /** Each request for batches is a step. */
  SnapshotSource before(SnapshotSource source) {
    return new SnapshotSource() {
      @Override
      public List<Row> nextRows() {
        return source.nextRows();
      }

      @Override
      public List<Row> batches(long firstOffset, long lastOffset) {
        run();
        return source.batches(firstOffset, lastOffset);
      }
    };
  }
}

package dev.lockstep.statemachine.simulation;

import dev.lockstep.internal.state.Row;
import dev.lockstep.statemachine.transfer.SnapshotSource;
import java.util.List;

/** Interrupts work by throwing after a number of steps. */
final class FailPoint implements Runnable {
  private static final class Fired extends RuntimeException {
    private static final long serialVersionUID = 1L;
  }

  private int stepsLeft;

  FailPoint(int steps) {
    stepsLeft = steps;
  }

  /** Returns whether a fail point fired before the work was done. */
  static boolean interrupts(Runnable work) {
    try {
      work.run();
      return false;
    } catch (Fired e) {
      return true;
    }
  }

  @Override
  public void run() {
    if (stepsLeft-- <= 0) {
      throw new Fired();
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

package dev.lockstep.statemachine.store;

/**
 * The rows of one replica. A snapshot is copied into a fresh slot and then takes the old one's
 * place in one step, so that a replica is never a mixture of the two.
 */
public final class Slot {
  private final Database database;
  private final long number;
  private volatile boolean dropped;

  Slot(Database database, long number) {
    this.database = database;
    this.number = number;
  }

  public RowCursor cursor() {
    var cursor = new RowCursor(database, number);
    // Checked afterwards: a cursor made before the mark still sees every row.
    if (dropped) {
      cursor.close();
      throw new StateClosedException();
    }
    return cursor;
  }

  /** Visible at once, durable after the next {@link StateStore#flush}. */
  public synchronized void write(RowBatch rows) {
    if (dropped) {
      throw new StateClosedException();
    }
    database.write(batch -> rows.addTo(batch, number));
  }

  synchronized void markDropped() {
    dropped = true;
  }

  long number() {
    return number;
  }
}

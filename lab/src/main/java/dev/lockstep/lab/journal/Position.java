package dev.lockstep.lab.journal;

/** Names an entry. Of two logs, the one that ends at the greater position is more up to date. */
public record Position(long term, long index) implements Comparable<Position> {
  /** Every log begins after this imaginary entry. */
  public static final Position ORIGIN = new Position(1, 0);

  @Override
  public int compareTo(Position other) {
    return term != other.term ? Long.compare(term, other.term) : Long.compare(index, other.index);
  }

  @Override
  public String toString() {
    return "entry " + index + " of term " + term;
  }
}

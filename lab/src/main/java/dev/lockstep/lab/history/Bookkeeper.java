package dev.lockstep.lab.history;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.LongFunction;

/** Takes down {@link Books} as they happen. Safe for many threads. */
public final class Bookkeeper {
  private final Set<Long> audited = new HashSet<>();
  private final SortedMap<Long, Books.Deal> deals = new TreeMap<>();
  private final List<Books.Statement> statements = new ArrayList<>();
  private final List<Books.Tenure> tenures = new ArrayList<>();
  private final List<Books.Mark> marks = new ArrayList<>();
  private final List<Books.Horizon> horizons = new ArrayList<>();
  private Optional<Set<Long>> transfers = Optional.empty();

  /** Until it is settled, its outcome counts as unknown. */
  public synchronized Books.Deal open(LongFunction<List<Books.Posting>> postingsOfDeal) {
    long id = deals.size() + 1L;
    var deal = new Books.Deal(id, Write.Fate.UNKNOWN, postingsOfDeal.apply(id));
    deals.put(id, deal);
    return deal;
  }

  public synchronized void settle(Books.Deal deal, Write.Fate fate) {
    deals.put(deal.id(), new Books.Deal(deal.id(), fate, deal.postings()));
  }

  public synchronized void audited(long transfer) {
    audited.add(transfer);
  }

  public synchronized void foundInInput(Set<Long> ids) {
    transfers = Optional.of(Set.copyOf(ids));
  }

  public synchronized void add(Books.Statement statement) {
    statements.add(statement);
  }

  public synchronized void add(Books.Tenure tenure) {
    tenures.add(tenure);
  }

  public synchronized void add(Books.Mark mark) {
    marks.add(mark);
  }

  public synchronized void add(Books.Horizon horizon) {
    horizons.add(horizon);
  }

  synchronized Books books() {
    return new Books(
        transfers,
        Set.copyOf(audited),
        List.copyOf(deals.values()),
        List.copyOf(statements),
        List.copyOf(tenures),
        List.copyOf(marks),
        List.copyOf(horizons));
  }
}

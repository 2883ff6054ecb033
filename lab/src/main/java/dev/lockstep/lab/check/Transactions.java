package dev.lockstep.lab.check;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.ImmutableMultiset;
import com.google.common.collect.Lists;
import com.google.common.collect.Multiset;
import com.google.common.collect.Sets;
import dev.lockstep.lab.history.Books;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.Write;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Whether each transaction counted wholly or not at all, and each transfer once. */
final class Transactions {
  private Transactions() {}

  static Stream<String> abortedReads(History history) {
    Books books = history.books();
    Set<Books.Posting> allowed =
        books.deals().stream()
            .filter(deal -> deal.fate() != Write.Fate.NOT_WRITTEN)
            .flatMap(deal -> deal.postings().stream())
            .collect(toSet());
    return books.statements().stream()
        .flatMap(
            statement ->
                Stream.concat(statement.postings().stream(), statement.latest().values().stream())
                    .filter(posting -> !allowed.contains(posting))
                    .map(
                        posting ->
                            "%s was given %s, which was aborted or never sent."
                                .formatted(statement.reader(), posting)));
  }

  /** One that anybody has seen a part of is committed, whatever its producer was told. */
  static Stream<String> torn(History history) {
    Books books = history.books();
    Set<Long> seen =
        books.statements().stream()
            .flatMap(
                statement ->
                    Stream.concat(
                        statement.postings().stream(), statement.latest().values().stream()))
            .map(Books.Posting::deal)
            .collect(toSet());
    List<Books.Deal> committed =
        books.deals().stream()
            .filter(
                deal ->
                    deal.fate() == Write.Fate.ACKNOWLEDGED
                        || (deal.fate() == Write.Fate.UNKNOWN && seen.contains(deal.id())))
            .toList();
    return whole(books)
        .flatMap(statement -> Stream.concat(missing(statement, committed), stale(statement)));
  }

  private static Stream<String> missing(Books.Statement statement, List<Books.Deal> committed) {
    Set<Books.Posting> present = Set.copyOf(statement.postings());
    return committed.stream()
        .filter(deal -> !present.containsAll(deal.postings()))
        .map(
            deal ->
                "%s lacks postings of transaction %s, which is committed."
                    .formatted(statement.reader(), deal.id()));
  }

  /**
   * Two transactions may reach the log and the table in opposite orders, so any posting will do.
   */
  private static Stream<String> stale(Books.Statement statement) {
    return statement.postings().stream()
        .map(Books.Posting::account)
        .distinct()
        .filter(account -> !statement.latest().containsKey(account))
        .map(
            account ->
                "%s has postings to %s, but its table has none."
                    .formatted(statement.reader(), account));
  }

  static Stream<String> wrongMoney(History history) {
    Books books = history.books();
    return books.transfers().stream()
        .flatMap(transfers -> whole(books).flatMap(statement -> wrongMoney(statement, transfers)));
  }

  private static Stream<String> wrongMoney(Books.Statement statement, Set<Long> transfers) {
    Multiset<Long> posted =
        ImmutableMultiset.copyOf(Lists.transform(statement.postings(), Books.Posting::transfer));
    long total = statement.postings().stream().mapToLong(Books.Posting::amount).sum();
    return Stream.concat(
        Stream.of("The accounts of %s are off by %s.".formatted(statement.reader(), total))
            .filter(any -> total != 0),
        Sets.union(transfers, posted.elementSet()).stream()
            .filter(transfer -> posted.count(transfer) != (transfers.contains(transfer) ? 2 : 0))
            .map(
                transfer ->
                    "%s has %s postings of transfer %s."
                        .formatted(statement.reader(), posted.count(transfer), transfer)));
  }

  static Stream<String> stuck(History history) {
    return history.books().horizons().stream()
        .filter(horizon -> horizon.stableOffset() < horizon.endOffset())
        .map(
            horizon ->
                "Readers of %s stop at offset %s of %s."
                    .formatted(horizon.partition(), horizon.stableOffset(), horizon.endOffset()));
  }

  private static Stream<Books.Statement> whole(Books books) {
    return books.statements().stream().filter(Books.Statement::whole);
  }
}

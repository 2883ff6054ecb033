package dev.lockstep.lab.check;

import static java.util.stream.Collectors.groupingBy;

import com.google.common.collect.Sets;
import dev.lockstep.lab.history.Books;
import dev.lockstep.lab.history.History;
import java.util.List;
import java.util.stream.Stream;

/** Whether each partition had one owner, and a group went forward through all of it. */
final class Groups {
  private Groups() {}

  static Stream<String> twoOwners(History history) {
    List<Books.Tenure> tenures = history.books().tenures();
    return tenures.stream()
        .flatMap(
            one ->
                tenures.stream()
                    .filter(
                        other ->
                            other.group().equals(one.group())
                                && other.partition().equals(one.partition()))
                    .filter(other -> one.member().compareTo(other.member()) < 0)
                    .filter(other -> one.from() < other.to() && other.from() < one.to())
                    .map(other -> one + " overlaps " + other + "."));
  }

  static Stream<String> offsetsMovingBack(History history) {
    return history.books().marks().stream()
        .collect(groupingBy(mark -> List.of(mark.group(), mark.partition())))
        .values()
        .stream()
        .flatMap(
            marks ->
                marks.stream()
                    .filter(Books.Mark::read)
                    .flatMap(
                        later ->
                            marks.stream()
                                .filter(
                                    earlier ->
                                        earlier.to() < later.from()
                                            && earlier.offset() > later.offset())
                                .limit(1)
                                .map(earlier -> later + " came after " + earlier + ".")));
  }

  static Stream<String> skipped(History history) {
    Books books = history.books();
    return books.transfers().stream()
        .flatMap(transfers -> Sets.difference(transfers, books.audited()).stream())
        .map(transfer -> "No member was given transfer " + transfer + ".");
  }
}

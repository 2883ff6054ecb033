package dev.lockstep.lab.check;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.ImmutableMultiset;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import dev.lockstep.lab.history.BankEvent.Input;
import dev.lockstep.lab.history.BankEvent.Posting;
import dev.lockstep.lab.history.BankEvent.PostingsRead;
import dev.lockstep.lab.history.BankEvent.StableOffset;
import dev.lockstep.lab.history.BankEvent.Transaction;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.Write;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Whether each transaction counted wholly or not at all, and each transfer once. */
final class TransactionChecks {
  private TransactionChecks() {}

  static void abortedReads(History history, Findings found) {
    Set<Posting> allowed =
        history.all(Transaction.class).stream()
            .filter(transaction -> transaction.outcome() != Write.Outcome.NOT_WRITTEN)
            .flatMap(transaction -> transaction.postings().stream())
            .collect(toSet());
    for (PostingsRead read : history.all(PostingsRead.class)) {
      read.all()
          .filter(posting -> !allowed.contains(posting))
          .forEach(p -> found.add("%s was given %s, aborted or never sent.", read.reader(), p));
    }
  }

  static void torn(History history, Findings found) {
    var seen = new HashSet<Long>();
    history
        .all(PostingsRead.class)
        .forEach(read -> read.all().forEach(p -> seen.add(p.transaction())));
    for (PostingsRead read : completeReads(history)) {
      Set<Posting> present = Set.copyOf(read.postings());
      for (Transaction transaction : history.all(Transaction.class)) {
        if (isCommitted(transaction, seen) && !present.containsAll(transaction.postings())) {
          found.add(
              "%s lacks a part of committed transaction %s.", read.reader(), transaction.id());
        }
      }
      // Two transactions may reach the two topics in opposite orders, so any posting will do.
      Set<String> accounts = present.stream().map(Posting::account).collect(toSet());
      for (String account : Sets.difference(accounts, read.latest().keySet())) {
        found.add("%s has postings to %s, but no latest one.", read.reader(), account);
      }
    }
  }

  /** One of unknown outcome is committed if anybody has seen a part of it. */
  private static boolean isCommitted(Transaction transaction, Set<Long> seen) {
    return transaction.outcome() == Write.Outcome.ACKNOWLEDGED
        || (transaction.outcome() == Write.Outcome.UNKNOWN && seen.contains(transaction.id()));
  }

  static void wrongMoney(History history, Findings found) {
    for (Input input : history.all(Input.class)) {
      completeReads(history).forEach(read -> wrongMoney(read, input.transfers(), found));
    }
  }

  private static void wrongMoney(PostingsRead read, Set<Long> transfers, Findings found) {
    long total = read.postings().stream().mapToLong(Posting::amount).sum();
    if (total != 0) {
      found.add("The accounts of %s are off by %s.", read.reader(), total);
    }
    var posted = ImmutableMultiset.copyOf(Lists.transform(read.postings(), Posting::transfer));
    for (long id : Sets.union(transfers, posted.elementSet())) {
      if (posted.count(id) != (transfers.contains(id) || id < 0 ? 2 : 0)) {
        found.add("%s has %s postings of transfer %s.", read.reader(), posted.count(id), id);
      }
    }
  }

  static void stuck(History history, Findings found) {
    for (StableOffset at : Iterables.filter(history.all(StableOffset.class), s -> !s.isAtEnd())) {
      found.add("Readers of %s stop at %s of %s.", at.partition(), at.offset(), at.endOffset());
    }
  }

  private static List<PostingsRead> completeReads(History history) {
    return history.all(PostingsRead.class).stream().filter(PostingsRead::complete).toList();
  }
}

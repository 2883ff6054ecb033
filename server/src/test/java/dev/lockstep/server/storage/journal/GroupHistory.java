package dev.lockstep.server.storage.journal;

import dev.lockstep.internal.peer.Entry;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/** Changes one group's log at random, and remembers every state that it went through. */
final class GroupHistory {
  record State(Vote vote, LogPosition base, List<Entry> entries) {
    static final State EMPTY = new State(Vote.NONE, LogPosition.ORIGIN, List.of());

    static State of(GroupLog log) {
      return new State(log.vote(), log.base(), Journals.entriesOf(log));
    }

    State with(List<Entry> others) {
      return new State(vote, base, List.copyOf(others));
    }

    @Override
    public String toString() {
      return vote + ", " + entries.size() + " entries after " + base;
    }
  }

  private final long group;
  private final List<State> states = new ArrayList<>(List.of(State.EMPTY));
  private final AtomicInteger acknowledged = new AtomicInteger();

  GroupHistory(long group) {
    this.group = group;
  }

  long group() {
    return group;
  }

  /** The number of the latest state that the journal has called durable. */
  int acknowledged() {
    return acknowledged.get();
  }

  List<State> statesFrom(int number) {
    return states.subList(number, states.size());
  }

  /** Mostly without waiting, so that sync batches hold several frames. */
  void change(Journal journal, Random random) {
    GroupLog log = journal.log(group);
    State now = states.get(states.size() - 1);
    List<Entry> entries = now.entries();
    long base = now.base().index();
    long term = now.vote().term() + 1;
    int choice = random.nextInt(100);
    if (choice < 10) {
      var vote = new Vote(term, "n" + random.nextInt(3));
      expect(new State(vote, now.base(), entries), log.saveVote(vote));
    } else if (choice < 20 && !entries.isEmpty()) {
      int kept = random.nextInt(entries.size());
      expect(now.with(entries.subList(0, kept)), log.truncate(base + kept + 1));
    } else if (choice < 30 && !entries.isEmpty()) {
      int gone = 1 + random.nextInt(entries.size());
      var purged = new LogPosition(entries.get(gone - 1).getTerm(), base + gone);
      log.purge(purged.index());
      expect(
          new State(now.vote(), purged, entries.subList(gone, entries.size())), log.whenDurable());
    } else if (choice == 30 || choice == 31) {
      var snapshot = new LogPosition(term, base + random.nextInt(20));
      states.add(now.with(List.of()));
      expect(new State(now.vote(), snapshot, List.of()), log.restartAt(snapshot));
    } else if (choice == 32) {
      journal.drop(Set.of(group));
      expect(State.EMPTY, CompletableFuture.completedFuture(null));
    } else {
      int length = random.nextInt(random.nextBoolean() ? 200 : 14_000);
      Entry entry =
          choice < 40
              ? Journals.configuration(term, "n".repeat(length))
              : Journals.entry(term, Journals.randomBytes(random, length));
      expect(
          now.with(Stream.concat(entries.stream(), Stream.of(entry)).toList()), log.append(entry));
    }
  }

  private void expect(State state, CompletableFuture<Void> durable) {
    int number = states.size();
    states.add(state);
    var unused = durable.thenRun(() -> acknowledged.accumulateAndGet(number, Math::max));
  }
}

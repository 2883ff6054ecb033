package dev.lockstep.server.consensus;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.lockstep.internal.peer.Entry;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.statemachine.store.StorageException;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/** A group's voters, by member id. During a change, a majority means one of old and of new. */
public record Voters(List<String> current, List<String> old) {
  /** Reads a configuration entry of a Raft log. */
  public static Membership membershipOf(Entry entry) {
    try {
      return Membership.parseFrom(entry.getData());
    } catch (InvalidProtocolBufferException e) {
      throw new StorageException("A configuration entry is malformed", e);
    }
  }

  public boolean hasMajority(Predicate<String> counts) {
    return reachedByMajority(member -> counts.test(member) ? 1 : 0) == 1;
  }

  public List<String> all() {
    return old.isEmpty()
        ? current
        : Stream.concat(current.stream(), old.stream()).distinct().toList();
  }

  public boolean isLeaving(String member) {
    return old.contains(member) && !current.contains(member);
  }

  public long reachedByAll(ToLongFunction<String> value) {
    long reached = Long.MAX_VALUE;
    for (String member : all()) {
      reached = Math.min(reached, value.applyAsLong(member));
    }
    return reached;
  }

  public long reachedByNewMajority(ToLongFunction<String> value) {
    return reachedByMajority(current, value);
  }

  /** The highest value that a majority has reached. */
  public long reachedByMajority(ToLongFunction<String> value) {
    long reached = reachedByMajority(current, value);
    return old.isEmpty() ? reached : Math.min(reached, reachedByMajority(old, value));
  }

  private static long reachedByMajority(List<String> members, ToLongFunction<String> value) {
    var values = new long[members.size()];
    for (int i = 0; i < values.length; i++) {
      values[i] = value.applyAsLong(members.get(i));
    }
    Arrays.sort(values);
    return values[(values.length - 1) / 2];
  }
}

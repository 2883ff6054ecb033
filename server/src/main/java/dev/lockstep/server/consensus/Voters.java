package dev.lockstep.server.consensus;

import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.apache.ratis.protocol.RaftPeer;
import org.apache.ratis.server.RaftConfiguration;

/** A group's voters, by member id. During a change, a majority means one of old and of new. */
record Voters(List<String> current, List<String> old) {
  static Voters of(RaftConfiguration configuration) {
    return new Voters(ids(configuration.getCurrentPeers()), ids(configuration.getPreviousPeers()));
  }

  boolean hasMajority(Predicate<String> counts) {
    return reachedByMajority(member -> counts.test(member) ? 1 : 0) == 1;
  }

  List<String> all() {
    return old.isEmpty()
        ? current
        : Stream.concat(current.stream(), old.stream()).distinct().toList();
  }

  boolean isLeaving(String member) {
    return old.contains(member) && !current.contains(member);
  }

  long reachedByAll(ToLongFunction<String> value) {
    long reached = Long.MAX_VALUE;
    for (String member : all()) {
      reached = Math.min(reached, value.applyAsLong(member));
    }
    return reached;
  }

  long reachedByNewMajority(ToLongFunction<String> value) {
    return reachedByMajority(current, value);
  }

  /** The highest value that a majority has reached. */
  long reachedByMajority(ToLongFunction<String> value) {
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

  private static List<String> ids(Collection<RaftPeer> peers) {
    return peers.stream().map(peer -> peer.getId().toString()).toList();
  }
}

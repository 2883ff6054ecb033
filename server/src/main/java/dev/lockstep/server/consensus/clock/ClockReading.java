package dev.lockstep.server.consensus.clock;

import dev.lockstep.server.transport.Peer;
import dev.lockstep.server.transport.PeerTransport;
import java.time.InstantSource;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;

/**
 * What the wall clocks that a node can reach say at one moment. All the cluster's nodes count, so
 * that a group with one or two replicas is as safe from a wrong clock as any other.
 *
 * @param earliestMs the same as {@code latestMs} if the clocks agree
 * @param steadyMs this node's monotonic clock, which nobody can set
 */
public record ClockReading(long earliestMs, long latestMs, Basis basis, long steadyMs) {
  /** Clocks this close agree. It covers the delay of a ping. */
  static final long TOLERANCE_MS = 1000;

  /** Whose clocks were read. */
  public enum Basis {
    /** The true time is within the bounds unless half of the cluster's clocks are wrong. */
    MAJORITY,
    /** They may all be wrong, so the bounds prove nothing. */
    MINORITY,
    /** The cluster has no other clock. */
    ONLY_NODE
  }

  public static ClockReading take(InstantSource own, PeerTransport transport) {
    List<Peer> peers = transport.peers();
    var reached = new long[peers.size()];
    int count = 0;
    for (Peer peer : peers) {
      OptionalLong clock = peer.wallClockMs();
      if (clock.isPresent()) {
        reached[count++] = clock.getAsLong();
      }
    }
    return of(
        own.millis(),
        Arrays.copyOf(reached, count),
        peers.size() + 1,
        System.nanoTime() / 1_000_000);
  }

  static ClockReading of(long ownMs, long[] othersMs, int nodes, long steadyMs) {
    long[] clocks = Arrays.copyOf(othersMs, othersMs.length + 1);
    clocks[othersMs.length] = ownMs;
    Arrays.sort(clocks);
    int majority = nodes / 2 + 1;
    Basis basis =
        nodes == 1 ? Basis.ONLY_NODE : clocks.length < majority ? Basis.MINORITY : Basis.MAJORITY;
    int counted = Math.min(majority, clocks.length);
    long earliest = clocks[clocks.length - counted];
    long latest = clocks[counted - 1];
    if (latest - earliest > TOLERANCE_MS) {
      return new ClockReading(earliest, latest, basis, steadyMs);
    }
    // Its own clock comes with no delay, and so is the better one unless it is wrong.
    long agreed = Math.abs(ownMs - latest) <= TOLERANCE_MS ? ownMs : latest;
    return new ClockReading(agreed, agreed, basis, steadyMs);
  }

  /** Whichever bound is nearer. Where clocks differ, one is right and the middle is not. */
  long nearestTo(long expectedMs) {
    return expectedMs - earliestMs <= latestMs - expectedMs ? earliestMs : latestMs;
  }
}

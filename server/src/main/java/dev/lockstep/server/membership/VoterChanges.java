package dev.lockstep.server.membership;

import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.transport.PeerTransport;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes a group that this node leads one safe step towards the voters that it should have. */
record VoterChanges(PeerTransport transport, MembershipRpc rpc) {
  private static final Logger LOG = LoggerFactory.getLogger(VoterChanges.class);

  /**
   * One change swaps a voter for another. Adding first would raise the majority, and removing first
   * would lower the number of copies.
   *
   * @param voters as settled in that term
   */
  void step(Replica leader, long term, List<String> voters, List<String> target, long epoch) {
    var able = new HashSet<>(leader.leadership().followersInSync());
    able.removeIf(member -> transport.conditionOf(member).getLeaving());
    Optional<String> successor =
        target.stream().filter(able::contains).filter(voters::contains).findFirst();
    for (String member : target) {
      if (!voters.contains(member)) {
        if (!rpc.isReady(member, leader.group(), epoch)) {
          return;
        }
        able.add(member);
      }
    }
    able.add(leader.member());

    List<String> next = target;
    if (!target.contains(leader.member())) {
      if (successor.isPresent()) {
        leader.leadership().transferTo(successor.get()).join();
        return;
      }
      // Its only successor is the newcomer, which must vote before it can lead.
      next = Stream.concat(voters.stream(), target.stream()).distinct().toList();
    }
    if (!Set.copyOf(next).equals(Set.copyOf(voters))
        && 2 * next.stream().filter(able::contains).count() > next.size()) {
      LOG.info("The voters of {} change from {} to {}", leader.spec().name(), voters, next);
      var unused = leader.reconfiguration().change(term, voters, next);
    }
  }
}

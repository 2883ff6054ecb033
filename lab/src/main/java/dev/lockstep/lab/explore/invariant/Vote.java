package dev.lockstep.lab.explore.invariant;

import dev.lockstep.internal.peer.VoteCall;
import dev.lockstep.lab.explore.event.Event;
import java.util.Optional;

/** A vote that a frame shows: a candidate's own, or one that is granted. Pre-votes bind nobody. */
record Vote(long group, GroupModel.Ballot ballot, String candidate) {
  static Optional<Vote> in(Event event) {
    if (!(event instanceof Event.Sent sent)
        || !sent.call().hasVote()
        || sent.call().getVote().getPreVote()) {
      return Optional.empty();
    }
    VoteCall call = sent.call().getVote();
    var ballot = new GroupModel.Ballot(sent.member(), call.getTerm());
    if (!sent.frame().getAnswer()) {
      return Optional.of(new Vote(call.getGroup(), ballot, sent.member()));
    }
    return Optional.of(new Vote(call.getGroup(), ballot, sent.recipient()))
        .filter(any -> sent.frame().getVoteAnswer().getGranted());
  }
}

package dev.lockstep.statemachine.ratis;

import dev.lockstep.internal.state.Membership;
import java.util.List;
import org.apache.ratis.proto.RaftProtos.RaftConfigurationProto;
import org.apache.ratis.proto.RaftProtos.RaftPeerProto;
import org.apache.ratis.protocol.RaftPeer;

/** Translates Raft configurations, so that no format of Ratis's is stored or sent. */
public final class RaftConfigurations {
  private RaftConfigurations() {}

  public static Membership fromRatis(RaftConfigurationProto configuration) {
    return Membership.newBuilder()
        .addAllVoters(ids(configuration.getPeersList()))
        .addAllOldVoters(ids(configuration.getOldPeersList()))
        .build();
  }

  public static RaftConfigurationProto toRatis(Membership membership) {
    return RaftConfigurationProto.newBuilder()
        .addAllPeers(peers(membership.getVotersList()))
        .addAllOldPeers(peers(membership.getOldVotersList()))
        .build();
  }

  /** A peer has no address: the peer transport finds a member by its id. */
  public static RaftPeer peer(String memberId) {
    return RaftPeer.newBuilder().setId(memberId).build();
  }

  private static List<String> ids(List<RaftPeerProto> peers) {
    return peers.stream().map(peer -> peer.getId().toStringUtf8()).sorted().toList();
  }

  private static List<RaftPeerProto> peers(List<String> ids) {
    return ids.stream().map(id -> peer(id).getRaftPeerProto()).toList();
  }
}

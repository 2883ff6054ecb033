package dev.lockstep.server.consensus.ratis;

import dev.lockstep.internal.state.Membership;
import dev.lockstep.server.consensus.Voters;
import java.util.List;
import org.apache.ratis.proto.RaftProtos.RaftConfigurationProto;
import org.apache.ratis.proto.RaftProtos.RaftPeerProto;
import org.apache.ratis.protocol.RaftPeer;
import org.apache.ratis.server.RaftConfiguration;

/** Translates Raft configurations, so that no format of Ratis's is stored or sent. */
final class RaftConfigurations {
  private RaftConfigurations() {}

  static Membership fromRatis(RaftConfigurationProto configuration) {
    return Membership.newBuilder()
        .addAllVoters(ids(configuration.getPeersList()))
        .addAllOldVoters(ids(configuration.getOldPeersList()))
        .build();
  }

  static RaftConfigurationProto toRatis(Membership membership) {
    return RaftConfigurationProto.newBuilder()
        .addAllPeers(peers(membership.getVotersList()))
        .addAllOldPeers(peers(membership.getOldVotersList()))
        .build();
  }

  static Voters voters(RaftConfiguration configuration) {
    return new Voters(
        configuration.getCurrentPeers().stream().map(peer -> peer.getId().toString()).toList(),
        configuration.getPreviousPeers().stream().map(peer -> peer.getId().toString()).toList());
  }

  /** A peer has no address: the peer transport finds a member by its id. */
  static RaftPeer peer(String memberId) {
    return RaftPeer.newBuilder().setId(memberId).build();
  }

  private static List<String> ids(List<RaftPeerProto> peers) {
    return peers.stream().map(peer -> peer.getId().toStringUtf8()).sorted().toList();
  }

  private static List<RaftPeerProto> peers(List<String> ids) {
    return ids.stream().map(id -> peer(id).getRaftPeerProto()).toList();
  }
}

package dev.lockstep.server.consensus.ratis;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.TakeOver;
import dev.lockstep.server.transport.Connection;
import dev.lockstep.server.transport.Peer;
import dev.lockstep.server.transport.PeerTransport;
import java.net.InetSocketAddress;
import java.util.Collection;
import java.util.Optional;
import java.util.function.LongFunction;
import org.apache.ratis.conf.Parameters;
import org.apache.ratis.proto.RaftProtos.AppendEntriesReplyProto;
import org.apache.ratis.proto.RaftProtos.AppendEntriesRequestProto;
import org.apache.ratis.proto.RaftProtos.InstallSnapshotReplyProto;
import org.apache.ratis.proto.RaftProtos.InstallSnapshotRequestProto;
import org.apache.ratis.proto.RaftProtos.RaftRpcReplyProto;
import org.apache.ratis.proto.RaftProtos.RaftRpcRequestProto;
import org.apache.ratis.proto.RaftProtos.RequestVoteReplyProto;
import org.apache.ratis.proto.RaftProtos.RequestVoteRequestProto;
import org.apache.ratis.proto.RaftProtos.StartLeaderElectionReplyProto;
import org.apache.ratis.proto.RaftProtos.StartLeaderElectionRequestProto;
import org.apache.ratis.protocol.RaftPeer;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.rpc.RpcFactory;
import org.apache.ratis.rpc.RpcType;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.RaftServerRpc;
import org.apache.ratis.server.ServerFactory;
import org.apache.ratis.server.leader.FollowerInfo;
import org.apache.ratis.server.leader.LeaderState;
import org.apache.ratis.server.leader.LogAppender;

/** Gives Ratis's leaders their appenders, and sends their transfers over the peer transport. */
record RatisTransport(PeerTransport transport, LongFunction<RatisLeadership> leaderships)
    implements ServerFactory, RaftServerRpc {
  static final String PARAMETER = "lockstep.transport";

  /** Ratis makes this from its name, and it finds the transport among the parameters. */
  public static final class Type implements RpcType {
    @Override
    public String name() {
      return Type.class.getName();
    }

    @Override
    public RpcFactory newFactory(Parameters parameters) {
      return requireNonNull(parameters.get(PARAMETER, RatisTransport.class));
    }
  }

  @Override
  public LogAppender newLogAppender(
      RaftServer.Division division, LeaderState leader, FollowerInfo follower) {
    return leaderships
        .apply(RatisMessages.group(division.getMemberId().getGroupId()))
        .newAppender(leader, follower);
  }

  @Override
  public RequestVoteReplyProto requestVote(RequestVoteRequestProto request) {
    throw new UnsupportedOperationException("Elections ask through their host");
  }

  /**
   * Does not wait: Ratis learns the result from who leads next. Nor does it fail, for Ratis would
   * then set no timeout on the transfer, and refuse writes for as long as it leads.
   */
  @Override
  public StartLeaderElectionReplyProto startLeaderElection(
      StartLeaderElectionRequestProto request) {
    RaftRpcRequestProto route = request.getServerRequest();
    long group = RatisMessages.group(route.getRaftGroupId());
    var takeOver =
        TakeOver.newBuilder()
            .setGroup(group)
            .setPinned(leaderships.apply(group).pins(route.getReplyId().toStringUtf8()))
            .setLastTerm(request.getLeaderLastEntry().getTerm())
            .setLastIndex(request.getLeaderLastEntry().getIndex());
    connectionFor(route).ifPresent(open -> open.tell(Frame.newBuilder().setTakeOver(takeOver)));
    return StartLeaderElectionReplyProto.newBuilder().setServerReply(replyTo(route, true)).build();
  }

  private Optional<Connection> connectionFor(RaftRpcRequestProto route) {
    return transport.peer(route.getReplyId().toStringUtf8()).flatMap(Peer::connection);
  }

  private static RaftRpcReplyProto.Builder replyTo(RaftRpcRequestProto route, boolean success) {
    return RaftRpcReplyProto.newBuilder()
        .setRequestorId(route.getRequestorId())
        .setReplyId(route.getReplyId())
        .setRaftGroupId(route.getRaftGroupId())
        .setSuccess(success);
  }

  @Override
  public AppendEntriesReplyProto appendEntries(AppendEntriesRequestProto request) {
    throw new UnsupportedOperationException("Appenders send entries themselves");
  }

  @Override
  public InstallSnapshotReplyProto installSnapshot(InstallSnapshotRequestProto request) {
    throw new UnsupportedOperationException("A follower fetches its snapshot");
  }

  @Override
  public RaftServerRpc newRaftServerRpc(RaftServer server) {
    return this;
  }

  @Override
  public RpcType getRpcType() {
    return new Type();
  }

  @Override
  public InetSocketAddress getInetSocketAddress() {
    return InetSocketAddress.createUnresolved("peer-link", 0);
  }

  // The peer transport opens, repairs and closes its own connections.

  @Override
  public void start() {}

  @Override
  public void addRaftPeers(Collection<RaftPeer> peers) {}

  @Override
  public void handleException(RaftPeerId peer, Exception failure, boolean reconnect) {}

  @Override
  public void close() {}
}

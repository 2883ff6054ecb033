package dev.lockstep.server.consensus.ratis;

import static java.util.Objects.requireNonNull;

import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.TakeOver;
import dev.lockstep.internal.peer.VoteAnswer;
import dev.lockstep.internal.peer.VoteCall;
import dev.lockstep.server.runtime.concurrent.Scheduler;
import dev.lockstep.server.transport.Connection;
import dev.lockstep.server.transport.Peer;
import dev.lockstep.server.transport.PeerTransport;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Collection;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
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

/** Sends Ratis's election calls over the peer transport, and gives its leaders their appenders. */
record RatisTransport(
    PeerTransport transport, Duration voteTimeout, LongFunction<RatisLeadership> leaderships)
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
  public RequestVoteReplyProto requestVote(RequestVoteRequestProto request) throws IOException {
    RaftRpcRequestProto route = request.getServerRequest();
    if (!leaderships.apply(RatisMessages.group(route.getRaftGroupId())).mayLead()) {
      throw new IOException("The candidate has since found that it may have forgotten entries");
    }
    var call =
        VoteCall.newBuilder()
            .setGroup(RatisMessages.group(route.getRaftGroupId()))
            .setTerm(request.getCandidateTerm())
            .setPreVote(request.getPreVote())
            .setLastTerm(request.getCandidateLastEntry().getTerm())
            .setLastIndex(request.getCandidateLastEntry().getIndex());
    Connection voter = connectionFor(route).orElseThrow(() -> new IOException("The voter is down"));
    VoteAnswer answer;
    try {
      answer =
          Scheduler.orTimeout(voter.call(Frame.newBuilder().setVote(call)), voteTimeout)
              .get()
              .getVoteAnswer();
    } catch (ExecutionException e) {
      throw new IOException(e.getCause());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("The election is over");
    }
    return RequestVoteReplyProto.newBuilder()
        .setServerReply(replyTo(route, answer.getGranted()))
        .setTerm(answer.getTerm())
        .setLastEntry(RatisMessages.termIndex(answer.getLastTerm(), answer.getLastIndex()))
        .build();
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

package org.apache.ratis.server.impl;

import com.google.common.base.Preconditions;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Objects;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.protocol.RaftClientReply;
import org.apache.ratis.protocol.RaftGroup;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.protocol.SetConfigurationRequest;
import org.apache.ratis.protocol.TransferLeadershipRequest;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.protocol.RaftServerAsynchronousProtocol;
import org.apache.ratis.server.protocol.RaftServerProtocol;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.server.raftlog.LogProtoUtils;
import org.apache.ratis.server.raftlog.RaftLog;
import org.apache.ratis.statemachine.StateMachine;
import org.jspecify.annotations.NullMarked;

/**
 * One Ratis group, and every use that Lockstep makes of what Ratis does not publish. It is in
 * Ratis's package so that the compiler checks those uses.
 */
@NullMarked
public final class RatisInternals {
  private static final String VERSION = "3.3.0";

  private final ThreadlessServer server;

  /** The group is not added to the server, whose one thread for that would open them in turn. */
  public RatisInternals(
      RaftServer proxy, RaftGroup group, StateMachine stateMachine, DivisionHost host)
      throws IOException {
    server = new ThreadlessServer(proxy, group, stateMachine, host);
  }

  /** With another version, a method that is overridden here might no longer be called. */
  public static void checkVersion() {
    var pom = new Properties();
    try (InputStream in =
        RaftServerImpl.class.getResourceAsStream(
            "/META-INF/maven/org.apache.ratis/ratis-server/pom.properties")) {
      pom.load(Objects.requireNonNull(in, "Ratis's jar names no version"));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    String found = pom.getProperty("version");
    Preconditions.checkState(
        VERSION.equals(found), "This Lockstep needs Ratis %s, but found %s", VERSION, found);
  }

  /** Puts the open log in place of Ratis's own, and starts the group as a follower. */
  public void start(RaftLog log) throws IOException {
    server.start(log);
  }

  /** Blocks until the group neither applies nor writes. No call of a peer may be under way. */
  public void close() {
    try {
      // Ratis would stop a leader without its lock, in the middle of a write or a commit.
      follow(0);
    } finally {
      server.close();
      // Ratis returns at once if a failure has begun to close it.
      server.updater().stopAndJoin();
    }
  }

  /** Follows in that term at least. */
  public void follow(long leastTerm) {
    synchronized (server) {
      if (server.getInfo().isAlive()) {
        try {
          var unused = server.changeToFollowerAndPersistMetadata(leastTerm, false, "told to");
        } catch (IOException e) {
          throw new UncheckedIOException(e);
        }
      }
    }
  }

  /** Uses up the vote of the current term, durably, without campaigning. */
  public void voteForSelf() throws IOException {
    synchronized (server) {
      server.getState().grantVote(server.getId());
      server.getState().persistMetadata();
    }
  }

  public RaftServer.Division division() {
    return server;
  }

  /**
   * If this replica leads and takes writes, gives its term to {@code append} under the division's
   * lock, and then wakes the appenders. These are the checks of Ratis's client protocol, without
   * its retry cache, permits and replies.
   */
  public boolean appendAsLeader(LongConsumer append) {
    LeaderStateImpl leader;
    synchronized (server) {
      if (!server.isRunning()
          || !server.getInfo().isLeader()
          || !server.getInfo().isLeaderReady()
          || server.isSteppingDown()) {
        return false;
      }
      leader = server.getRole().getLeaderStateNonNull();
      append.accept(server.getInfo().getCurrentTerm());
    }
    leader.notifySenders();
    return true;
  }

  /**
   * Calls {@code append} under the division's lock if this replica already follows that leader in
   * that term, so that a call of the leader's changes nothing but the log.
   */
  public <T> Optional<T> appendAsFollower(String leader, long term, Supplier<Optional<T>> append) {
    synchronized (server) {
      RaftPeerId known = server.getInfo().getLeaderId();
      boolean follows =
          server.isRunning()
              && server.getInfo().isFollower()
              && server.getInfo().getCurrentTerm() == term
              && known != null
              && known.toString().equals(leader);
      return follows ? append.get() : Optional.empty();
    }
  }

  /** For a commit index that was raised in the log alone. */
  public void applyCommitted() {
    server.updater().scheduleIfBehind();
  }

  public RaftServerAsynchronousProtocol appendProtocol() {
    return server;
  }

  public RaftServerProtocol electionProtocol() {
    return server;
  }

  public void notifyFlushed() {
    server.submitUpdateCommitEvent();
  }

  public void notifyTruncated(LogEntryProto entry) {
    server.notifyTruncatedLogEntry(entry);
  }

  public void addConfiguration(LogEntryProto entry) {
    server.getState().setRaftConf(LogProtoUtils.toRaftConfiguration(entry));
  }

  public void replaceConfiguration(LogEntryProto entry) {
    Preconditions.checkState(Thread.holdsLock(server));
    server.getState().truncate(entry.getIndex());
    addConfiguration(entry);
  }

  /** Asks for pre-votes, and then for votes. Completes when it has won or lost. */
  public CompletableFuture<Void> campaign() {
    synchronized (server) {
      if (server.getInfo().isFollower() && server.getInfo().isAlive()) {
        server.changeToCandidate(/* forceStartLeaderElection= */ false);
      }
      return server.electionEnded();
    }
  }

  /**
   * Votes, durably, if the term is a new one and the candidate's log is ahead of this one. Unlike
   * Ratis, it does not ask whether the candidate is a voter.
   */
  public boolean voteIfAhead(RaftPeerId candidate, long term, TermIndex lastEntry, boolean preVote)
      throws IOException {
    synchronized (server) {
      if (lastEntry.compareTo(server.getRaftLog().getLastEntryTermIndex()) <= 0) {
        return false;
      }
      if (preVote) {
        return true;
      }
      if (term <= server.getInfo().getCurrentTerm()) {
        return false;
      }
      var unused = server.changeToFollowerAndPersistMetadata(term, false, "voting");
      server.getState().grantVote(candidate);
      server.getState().persistMetadata();
      return true;
    }
  }

  /** Fails unless this replica leads in that term. */
  public CompletableFuture<RaftClientReply> reconfigure(long term, SetConfigurationRequest request)
      throws IOException {
    synchronized (server) {
      if (server.getInfo().getCurrentTerm() != term) {
        throw server.generateNotLeaderException();
      }
      return server.setConfigurationAsync(request);
    }
  }

  /** With no new leader in the request, steps down. */
  public CompletableFuture<RaftClientReply> transferLeadership(TransferLeadershipRequest request)
      throws IOException {
    return server.transferLeadershipAsync(request);
  }
}

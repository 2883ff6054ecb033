package dev.lockstep.server.consensus.ratis;

import java.io.IOException;
import java.util.List;
import org.apache.ratis.RaftConfigKeys;
import org.apache.ratis.conf.Parameters;
import org.apache.ratis.conf.RaftProperties;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.RaftServerConfigKeys;
import org.apache.ratis.util.TimeDuration;

/** How Ratis is set up, and why. */
final class RatisSettings {
  private RatisSettings() {}

  /**
   * A server that supplies groups with their settings and transport. It is never started, so the
   * pause monitor, which would close it for good after a long pause, never runs.
   */
  static RaftServer newServer(String memberId, RatisTransport transport) throws IOException {
    var parameters = new Parameters();
    parameters.put(RatisTransport.PARAMETER, transport, RatisTransport.class);
    return RaftServer.newBuilder()
        .setServerId(RaftPeerId.valueOf(memberId))
        .setProperties(properties())
        .setParameters(parameters)
        .setStateMachineRegistry(
            group -> {
              throw new UnsupportedOperationException("Groups are opened by RatisReplica");
            })
        .build();
  }

  static RaftProperties properties() {
    var properties = new RaftProperties();
    RaftConfigKeys.Rpc.setType(properties, new RatisTransport.Type());
    // No directories, so Ratis finds no groups by itself and formats none.
    RaftServerConfigKeys.setStorageDir(properties, List.of());

    // No timer of Ratis's runs. These only say how recently a newcomer must have answered.
    RaftServerConfigKeys.Rpc.setTimeoutMin(properties, TimeDuration.ONE_MINUTE);
    RaftServerConfigKeys.Rpc.setTimeoutMax(properties, TimeDuration.ONE_MINUTE.multiply(2));
    // Newcomers have the state before they are added, so they may be half of a small group.
    RaftServerConfigKeys.LeaderElection.setMemberMajorityAdd(properties, true);
    // With this on, an append is taken for a copy of any in flight that starts at the same index.
    RaftServerConfigKeys.Log.setAppendEntriesComposeEnabled(properties, false);
    // It would add an entry for each commit, only to record the commit index.
    RaftServerConfigKeys.Log.setLogMetadataEnabled(properties, false);
    // The cache has no bound on its size, and producer sequences do its job.
    RaftServerConfigKeys.RetryCache.setExpiryTime(properties, TimeDuration.ZERO);
    return properties;
  }
}

package dev.lockstep.server.consensus;

import static dev.lockstep.server.PlainCalls.refusalOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.lockstep.api.v1.AccessGrpc;
import dev.lockstep.api.v1.CreateTokenRequest;
import dev.lockstep.api.v1.DescribeClusterRequest;
import dev.lockstep.api.v1.ErrorDetail;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.api.v1.RevokeTokenRequest;
import dev.lockstep.server.LocalCluster;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class SlowRevocationTest {
  @Test
  void aRevocationIsNotAcknowledgedWhileANodeThatIsUpStillTakesTheToken() throws IOException {
    try (var network = new FaultyNetwork(LocalCluster.tuning(256 << 20, 1 << 30))) {
      LocalCluster cluster = network.cluster;
      String controller =
          cluster
              .admin("n1")
              .describeCluster(DescribeClusterRequest.getDefaultInstance())
              .getController();
      String slow = cluster.namesExcept(controller).get(0);
      var access = AccessGrpc.newBlockingStub(cluster.channel(controller));
      String id =
          access.createToken(CreateTokenRequest.newBuilder().setCaller("shop").build()).getId();
      var revocation = RevokeTokenRequest.newBuilder().setId(id).build();
      network.disk(slow).hold();

      for (int attempt = 0; attempt < 2; attempt++) {
        ErrorDetail refusal = refusalOf(() -> access.revokeToken(revocation));
        assertThat(refusal.getRetriable()).isTrue();
        assertThat(refusal.getMessage()).contains(slow);
      }

      network.repair();
      await()
          .atMost(LocalCluster.PATIENCE)
          .until(
              () -> refusalOf(() -> access.revokeToken(revocation)).getReason(),
              Reason.REASON_UNKNOWN_CALLER::equals);
    }
  }
}

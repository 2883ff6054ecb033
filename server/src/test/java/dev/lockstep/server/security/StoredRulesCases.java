package dev.lockstep.server.security;

import static dev.lockstep.api.v1.Reason.REASON_UNAUTHENTICATED;
import static dev.lockstep.client.admin.AccessRule.Right.READ;
import static dev.lockstep.client.admin.AccessRule.onTopic;
import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.PlainCalls.fetch;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.io.MoreFiles;
import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.client.admin.AccessAdmin.NewToken;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** Rules and tokens across a restart. */
abstract class StoredRulesCases extends WithSecureCluster {
  @Test
  void rulesOutliveARestartAndNoNodeLetsACallerInBeforeItHasThem() throws IOException {
    topic("lasting", "kept");
    NewToken good = cluster.admit("lasting", onTopic(READ, "lasting"));
    NewToken revoked = cluster.admit("lasting");
    cluster.access().revokeToken(revoked.id());
    cluster.nodes.stopAll();
    assertThat(isOnDisk(good.id())).isTrue();
    assertThat(isOnDisk(good.secret().substring(good.secret().length() - 64))).isFalse();

    FetchRequest read = fetch("lasting", 0, 0).setReplica("n1").build();
    cluster.nodes.start("n1");
    var withRevoked = LogGrpc.newBlockingStub(cluster.channel("n1", revoked.secret()));
    assertThat(refusalOf(() -> withRevoked.fetch(read)).getMessage())
        .contains("has not had the access rules");

    cluster.nodes.startAll();
    assertThat(refusalOf(() -> withRevoked.fetch(read)).getReason())
        .isEqualTo(REASON_UNAUTHENTICATED);
    var withGood = LogGrpc.newBlockingStub(cluster.channel("n1", good.secret()));
    eventually().ignoreExceptions().until(() -> withGood.fetch(read).getRecordsCount() == 1);
  }

  private boolean isOnDisk(String text) throws IOException {
    for (Path file :
        MoreFiles.fileTraverser().breadthFirst(cluster.nodes.config("n1").dataDirectory())) {
      if (Files.isRegularFile(file) && Files.readString(file, ISO_8859_1).contains(text)) {
        return true;
      }
    }
    return false;
  }
}

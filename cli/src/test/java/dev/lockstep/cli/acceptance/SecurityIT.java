package dev.lockstep.cli.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.cli.fixture.RunningCommand;
import dev.lockstep.cli.fixture.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class SecurityIT {
  @AutoClose private final SecuredNode node = new SecuredNode("security");
  private final Sandbox sandbox = node.sandbox;

  @Test
  void aNodesCertificateMakesTheFirstAdministratorWhoLetsInTheRest() throws IOException {
    String asNode = "--tls-cert tls/n1.crt --tls-key tls/n1.key --timeout 2m ";
    sandbox.run(asNode + "access grant operator admin --cluster").succeeds();
    RunningCommand created = sandbox.run(asNode + "token create operator").succeeds();
    Files.copy(created.stdoutFile(), sandbox.file("operator.token"));
    sandbox.setVariable("LOCKSTEP_TOKEN_FILE", sandbox.file("operator.token").toString());
    sandbox.run("topic create orders").succeeds();
    sandbox.run("access grant shop write --topic ord --prefix").succeeds();
    sandbox.setVariable("LOCKSTEP_TOKEN_FILE", "");
    String token = Files.readString(sandbox.file("operator.token")).strip();
    String asShop = " --tls-cert tls/shop.crt --tls-key tls/shop.key";

    sandbox.start("produce orders" + asShop).type("paid\n").endInput().succeeds();
    sandbox
        .run("consume orders --until end" + asShop)
        .failsWith(1, "\"shop\" lacks the right read on topic \"orders\"");
    sandbox.run("topic list").failsWith(1, "neither a token nor a client certificate");
    assertThat(
            sandbox
                .run("consume orders --until end --token-file operator.token")
                .succeeds()
                .stdout())
        .isEqualTo("paid\n");

    sandbox
        .run("topic list --token " + token)
        .failsWith(2, token.substring(0, token.length() - 64) + "***'");

    String id =
        sandbox
            .run("token list --json --token-file operator.token")
            .succeeds()
            .json()
            .at("/tokens/0/id")
            .asText();
    sandbox.run("token revoke " + id + " --token-file operator.token").succeeds();
    sandbox.run("access list --token-file operator.token").failsWith(1, "revoked");
    sandbox
        .shell(
            """
            export LOCKSTEP_TOKEN_FILE=operator.token
            "$LOCKSTEP" token create operator --tls-cert tls/n1.crt --tls-key tls/n1.key >operator.token
            "$LOCKSTEP" access list
            """)
        .succeeds();
    assertThat(sandbox.run("audit --token-file operator.token").succeeds().stdout())
 .containsSubsequence("(node) from 127.0.0.1 by grpc  AddRule", "operator from 127.0.0.1 by grpc  CreateTopic  name: \"orders\"", "refused         shop", "sign-in-failed  -", "RevokeToken  id: \"" + id);
 assertThat(sandbox.run("audit --changes --caller shop --json --token-file operator.token").succeeds().stdout()).isEmpty();
 sandbox.run("audit" + asShop).failsWith(1, "lacks the right");
 assertThat(node.process.stderr()) .contains("\"action\":\"RevokeToken\"")
        .doesNotContain(token.substring(token.length() - 64));
  }
}

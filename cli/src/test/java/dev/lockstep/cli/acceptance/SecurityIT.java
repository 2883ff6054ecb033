package dev.lockstep.cli.acceptance;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.cli.fixture.RunningCommand;
import dev.lockstep.cli.fixture.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.HexFormat;
import java.util.Map;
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

    assertBundleKeepsSecrets(token);
    assertTokensExpireAndQuotasAreSet();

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
        .containsSubsequence(
            "(node) from 127.0.0.1 by grpc  AddRule",
            "operator from 127.0.0.1 by grpc  CreateTopic  name: \"orders\"",
            "refused         shop",
            "sign-in-failed  -",
            "RevokeToken  id: \"" + id);
    assertThat(
            sandbox
                .run("audit --changes --caller shop --json --token-file operator.token")
                .succeeds()
                .stdout())
        .isEmpty();
    sandbox.run("audit" + asShop).failsWith(1, "the right admin", "lacks the right");
    assertThat(node.process.stderr())
        .contains("\"action\":\"RevokeToken\"")
        .doesNotContain(token.substring(token.length() - 64));
  }

  private void assertTokensExpireAndQuotasAreSet() {
    String asOperator = " --json --token-file operator.token";
    var first = sandbox.run("token create shop --expires-in 2h" + asOperator).succeeds().json();
    var next =
        sandbox
            .run("token rotate " + first.at("/id").asText() + " --grace 10m" + asOperator)
            .succeeds()
            .json();
    assertThat(next.at("/token").asText())
        .contains(next.at("/id").asText())
        .isNotEqualTo(first.at("/token").asText());
    assertThat(
            Duration.between(
                Instant.parse(next.at("/graceEnds").asText()),
                Instant.parse(next.at("/expires").asText())))
        .isEqualTo(Duration.ofMinutes(110));

    assertThat(
            sandbox
                .run(
                    "access quota shop --produce 10MiB --fetch unlimited --token-file operator.token")
                .succeeds()
                .stdout())
        .containsPattern("shop +10.0MiB/s +unlimited");
  }

  private void assertBundleKeepsSecrets(String token) throws IOException {
    String asOperator = " --token-file operator.token";
    sandbox.run("topic create prices --set cleanup.policy=compact" + asOperator).succeeds();
    String produce = "produce prices --key-separator = --if-key-absent" + asOperator;
    sandbox.start(produce).type("planted-key=planted-value\n").endInput().succeeds();
    sandbox.start(produce).type("planted-key=planted-again\n").endInput().exitsWith(1);
    sandbox
        .run("get prices planted-key --tls-cert tls/shop.crt --tls-key tls/shop.key")
        .exitsWith(1);
    sandbox.run("group reset billing --topic prices --to earliest" + asOperator).succeeds();
    sandbox
        .run("topic describe " + token + " --tls-cert tls/shop.crt --tls-key tls/shop.key")
        .exitsWith(1);
    sandbox.run("access grant shop read --cluster" + asOperator).succeeds();

    sandbox
        .run("debug bundle refused.zip --tls-cert tls/shop.crt --tls-key tls/shop.key")
        .failsWith(1, "lacks the right admin");
    sandbox.run("debug bundle bundle.zip" + asOperator).succeeds();

    assertThat(sandbox.file("refused.zip")).doesNotExist();
    Map<String, String> files = DebugBundles.read(sandbox.file("bundle.zip"));
    assertThat(files.get("README.txt")).contains("Nothing is missing");
    assertThat(files.get("groups.jsonl")).contains("billing");
    assertThat(files.get("nodes/n1/log.txt")).contains("Created topic prices");
    assertThat(files.get("nodes/n1/settings.txt"))
        .contains("tls-key = tls/n1.key  # --tls-key", "failure-timeout = 1s  # default");
    assertThat(files.get("nodes/n1/metrics.txt")).contains("lockstep_ready");
    assertThat(files.get("nodes/n1/threads.txt")).contains("\"lag-sampler\"");
    assertThat(String.join("\n", files.values()))
        .doesNotContain(
            "planted",
            HexFormat.of().formatHex("planted".getBytes(UTF_8)),
            Base64.getEncoder().encodeToString("plante".getBytes(UTF_8)),
            token.substring(token.length() - 32),
            Files.readAllLines(sandbox.file("tls/n1.key")).get(1),
            "-XX:TieredStopAtLevel",
            "LOCKSTEP_SERVERS");
  }
}

package dev.lockstep.server.security;

import static dev.lockstep.client.admin.AccessRule.Right.READ;
import static dev.lockstep.client.admin.AccessRule.Right.WRITE;
import static dev.lockstep.client.admin.AccessRule.onCluster;
import static dev.lockstep.client.admin.AccessRule.onGroup;
import static dev.lockstep.client.admin.AccessRule.onTopic;
import static dev.lockstep.server.listener.http.console.Browser.rowsOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.client.admin.AccessAdmin.NewToken;
import dev.lockstep.server.listener.http.console.Activity;
import dev.lockstep.server.listener.http.console.InBrowser;
import dev.lockstep.server.runtime.config.CallerLimits;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.Cookie;

/** The console in a browser, over TLS. */
class ConsoleRightsTest extends InBrowser {
  private SecureCluster cluster;

  @BeforeAll
  void startCluster() {
    cluster = new SecureCluster(2, CallerLimits.DEFAULT);
    var activity = new Activity(cluster.nodes);
    for (String topic : List.of("readable", "writable", "secret")) {
      cluster.nodes.createTopic(topic, 2, 1);
      activity.write(topic, 0, topic + "-a", 1);
      activity.write(topic, 1, topic + "-b", 1);
      activity.commit(topic + "-readers", topic, 0);
    }
  }

  @AfterAll
  void stopCluster() throws IOException {
    if (cluster != null) {
      cluster.close();
    }
  }

  private void signIn(String token) {
    browser.fill("token", token);
    browser.click("Sign in");
  }

  @Test
  void aCallerOfFewRightsSeesOnlyItsOwnAndSignsOut() {
    NewToken token =
        cluster.admitEverywhere(
            "support",
            onTopic(READ, "readable"),
            onTopic(WRITE, "writable"),
            onGroup(READ, "readable-readers"));
    browser.open(cluster.nodes, "n1", "");
    signIn("guess");
    browser.shows("[role=alert]", "token");
    browser.review("sign-in");
    signIn(token.secret());

    browser.rows(
        "2 topics",
        rows -> rows.map(row -> row.substring(0, 8)).containsExactly("readable", "writable"));
    assertThat(browser.texts(".bar nav a")).containsExactly("Topics", "Groups", "Transactions");
    assertThat(browser.texts("main button")).isEmpty();
    assertThat(browser.cookies())
        .singleElement()
        .returns(true, Cookie::isHttpOnly)
        .returns("Strict", Cookie::getSameSite)
        .matches(cookie -> !cookie.getValue().contains(token.secret()));
    browser.review("few-rights");
    browser.go("#/topics/readable/records");
    browser.shows(rowsOf("Records"), "readable-a0", "readable-b0");
    assertThat(browser.texts(".heading button")).isEmpty();
    browser.go("#/topics/writable/records?record=0-0");
    browser.shows(".panel[open]", "lacks the right read");
    browser.go("#/topics/secret");
    browser.shows("main [role=alert]", "has no right on topic");
    browser.go("#/cluster");
    browser.shows("main [role=alert]", "lacks the right read on the cluster");
    browser.click("Groups");
    browser.rows("1 group", rows -> rows.singleElement().asString().startsWith("readable-readers"));

    browser.click("Sign out");
    browser.shows("h1", "Sign in");
    assertThat(browser.cookies()).isEmpty();
  }

  @Test
  void aSignInHoldsAtEveryNodeUntilItsTokenIsRevoked() {
    NewToken token = cluster.admitEverywhere("on-call", onCluster(READ), onTopic(READ, "secret"));
    browser.open(cluster.nodes, "n1", "#/cluster");
    signIn(token.secret());
    browser.shows(".tiles", "Nodes up 2 of 2");

    browser.open(cluster.nodes, "n2", "#/topics/secret/records?start=tail");
    browser.shows(rowsOf("Records"), "secret-a0");
    browser.go("#/topics/secret/records?record=0-0");
    browser.shows(".panel[open]", "secret-a0");
    cluster.access().revokeToken(token.id());

    browser.shows("h1", "Sign in");
    assertThat(browser.texts("body").get(0)).doesNotContain("secret");

    signIn(cluster.admitEverywhere("next-shift", onTopic(WRITE, "secret")).secret());
    browser.shows(".panel[open]", "lacks the right read");
    browser.click("Close");
    browser.click("Sign out");
    browser.shows("h1", "Sign in");
  }
}

package dev.lockstep.server.listener.http.console;

import static dev.lockstep.server.PlainCalls.refusalOf;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import dev.lockstep.api.v1.Reason;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.Keys;

/** What all views share: the keyboard, selections, links, and the defence against other sites. */
abstract class ConsolePageCases extends WithConsole {
  @Test
  void theKeyboardReachesAPanelAndEscapeGivesTheFocusBack() {
    cluster.createTopic("typed", 2, 3);
    open("#/topics/typed");
    browser.rows("Partitions", rows -> rows.hasSize(2));

    browser.tabTo("1");
    browser.press(Keys.ENTER);
    browser.shows(".panel[open] h2", "typed/1");
    browser.tabTo("Verify");
    browser.press(Keys.ENTER);
    browser.shows(".action[open]", "reads all its bytes");
    browser.press(Keys.ESCAPE);
    browser.lacks(".action");
    assertThat(browser.focused()).isEqualTo("Verify");
    browser.press(Keys.ESCAPE);

    browser.lacks(".panel[open]");
    assertThat(browser.focused()).isEqualTo("1");
    assertThat(browser.url()).endsWith("#/topics/typed");
  }

  @Test
  void aSelectionOutlastsARefreshThatWouldChangeItsText() {
    cluster.createTopic("selected", 1, 3);
    open("#/topics/selected");
    browser.shows(".tiles", "Offsets kept 0");
    browser.script("getSelection().selectAllChildren(document.querySelector('.tiles'))");
    Object selected = browser.script("return getSelection().toString()");

    activity.write("selected", 0, "r", 3);
    browser.shows(".freshness", "Paused");

    assertThat(browser.script("return getSelection().toString()"))
        .isEqualTo(selected)
        .asString()
        .contains("Offsets kept");
    browser.script("getSelection().removeAllRanges()");
    browser.shows(".tiles", "Offsets kept 3");
  }

  @Test
  void aLinkToWhatIsNotThereSaysSo() {
    cluster.createTopic("small", 2, 3);

    open("#small/1");
    browser.shows(".panel[open]", "small/1", "healthy");
    browser.go("#small/7");
    browser.shows(".panel[open]", "has no partition 7");
    browser.go("#/topics/small/records?record=0-99");
    browser.shows(".panel[open]", "offset 99");
    browser.go("#/topics/gone");
    browser.shows("main > div > [role=alert]", "gone");
    browser.go("#/groups/nobody");
    browser.shows("main > div > [role=alert]", "nobody");
    browser.go("#/transactions/none");
    browser.shows("main > div > [role=alert]", "No producer has");
    browser.go("#/%zz");
    browser.shows("main > div > [role=alert]", "no such view");
  }

  @Test
  void anotherSiteCanNeitherReadNorActNorFrame() throws IOException {
    HttpServer site =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    String node = "http://" + cluster.config("n2").http();
    byte[] page = "<iframe src='%s/'></iframe>".formatted(node).getBytes(UTF_8);
    site.createContext(
        "/",
        exchange -> {
          try (exchange) {
            exchange.getResponseHeaders().set("Content-Type", "text/html");
            exchange.sendResponseHeaders(200, page.length);
            exchange.getResponseBody().write(page);
          }
        });
    site.start();
    try {
      browser.open("http://other.test:" + site.getAddress().getPort() + "/");
      Object outcomes =
          browser.script(
              """
              const [node] = arguments;
              const create = {method: 'POST', body: '{"name": "forged"}'};
              const attempt = (path, options) => fetch(node + path, options).then((answer) => answer.text(), () => '');
              return Promise.all([
                attempt('/api/topics'),
                attempt('/metrics'),
                attempt('/api/create-topic', {...create, mode: 'no-cors'}),
                attempt('/api/create-topic', {...create, headers: {'Content-Type': 'application/json'}}),
              ]);
              """,
              node);
      assertThat(outcomes).isEqualTo(List.of("", "", "", ""));
      assertThat(browser.errors()).anyMatch(error -> error.contains("frame-ancestors"));
    } finally {
      site.stop(0);
    }

    // The site has pointed its own name at the node.
    browser.open("http://other.test:" + cluster.config("n2").http().getPort() + "/#/topics");
    browser.shows("[role=alert]", "does not know itself as \"other.test");
    assertThat(browser.script("return fetch('/metrics').then((answer) => answer.status)"))
        .isEqualTo(403L);
    assertThat(browser.errors()).allMatch(error -> error.contains("/metrics"));

    open("#/audit?log=access");
    browser.shows(
        "tbody", "POST /api/create-topic The request comes from the page of another site");
    assertThat(refusalOf(() -> cluster.describe("forged")).getReason())
        .isEqualTo(Reason.REASON_UNKNOWN_TOPIC);
  }
}

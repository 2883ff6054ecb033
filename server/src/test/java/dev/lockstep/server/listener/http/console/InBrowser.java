package dev.lockstep.server.listener.http.console;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestInstance;

/** One browser for all the tests of a class. No test may leave an error in its log. */
@Tag("browser")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class InBrowser {
  /** It would load a picture, if it were ever taken for markup. */
  protected static final String MARKUP = "<img src=x onerror=alert(1)></td>\"'&amp;/#?";

  protected Browser browser;

  @BeforeAll
  void startBrowser() {
    browser = new Browser();
  }

  @AfterEach
  void checkPage() {
    List<String> pictures = browser.texts("img[src=x]");
    browser.open("about:blank");
    assertThat(browser.errors()).isEmpty();
    assertThat(pictures).isEmpty();
  }

  @AfterAll
  void stopBrowser() {
    if (browser != null) {
      browser.close();
    }
  }
}

package dev.lockstep.server.listener.http.console;

import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.LocalCluster.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.common.base.Splitter;
import com.google.common.primitives.Ints;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.runtime.config.NodeConfig;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.assertj.core.api.ListAssert;
import org.openqa.selenium.By;
import org.openqa.selenium.Cookie;
import org.openqa.selenium.Dimension;
import org.openqa.selenium.Keys;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.StaleElementReferenceException;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.interactions.Actions;
import org.openqa.selenium.logging.LogEntry;
import org.openqa.selenium.logging.LogType;

/**
 * Headless Chromium, used as a person would use it: by what is written on the page. Each look and
 * each click waits for the page. With {@code -Dconsole.screenshots=DIR} it keeps pictures of the
 * views.
 */
public final class Browser implements AutoCloseable {
  private static final Dimension WIDE = new Dimension(1360, 860);
  private static final Dimension PHONE = new Dimension(375, 740);

  /** The dialog on top, or else the page. */
  private static final String SCOPE =
      "const scope = document.querySelector('.action[open]') ?? document.querySelector('.panel[open]') ?? document;";

  private static final String SCROLLS_SIDEWAYS =
      "return [...document.querySelectorAll('html, dialog[open], .scroller')].some((each) => each.scrollWidth > each.clientWidth)";

  private final ChromeDriver driver;

  /** Skips the test if Chromium or its driver is missing. */
  public Browser() {
    var options = new ChromeOptions();
    options.setBinary(find("chromium", "chromium-browser"));
    options.addArguments(
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--no-proxy-server",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-dev-shm-usage",
        // Other sites are on loopback too, and no name is looked up.
        "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
    if (System.getProperty("user.name").equals("root")) {
      options.addArguments("--no-sandbox");
    }
    options.setAcceptInsecureCerts(true);
    options.setCapability("goog:loggingPrefs", Map.of(LogType.BROWSER, "SEVERE"));
    driver =
        new ChromeDriver(
            new ChromeDriverService.Builder()
                .usingDriverExecutable(find("chromedriver"))
                .withTimeout(PATIENCE)
                .build(),
            options);
    driver.manage().timeouts().scriptTimeout(PATIENCE);
    resize(WIDE);
  }

  private static File find(String... names) {
    Optional<File> program =
        Splitter.on(File.pathSeparatorChar)
            .splitToStream(System.getenv("PATH"))
            .flatMap(bin -> Stream.of(names).map(name -> new File(bin, name)))
            .filter(File::canExecute)
            .findFirst();
    assumeTrue(program.isPresent(), names[0] + " is not on PATH, so the console cannot be used");
    return program.get();
  }

  /** Loads the node's console anew, at a link such as {@code #/topics}. */
  public void open(LocalCluster cluster, String node, String link) {
    NodeConfig config = cluster.config(node);
    open(
        (config.security().tls().isPresent() ? "https://" : "http://")
            + config.http()
            + "/"
            + link);
  }

  public void open(String url) {
    driver.get("about:blank");
    driver.get(url);
  }

  /** Follows a link within the page. */
  public void go(String link) {
    script("location.hash = arguments[0]", link);
  }

  public String url() {
    return driver.getCurrentUrl();
  }

  public Object script(String body, Object... arguments) {
    return driver.executeScript(body, arguments);
  }

  public Set<Cookie> cookies() {
    return driver.manage().getCookies();
  }

  /** What each matching element shows now, with single spaces. */
  public List<String> texts(String selector) {
    Object texts =
        script(
            "return [...document.querySelectorAll(arguments[0])].map((each) => each.innerText.replace(/\\s+/g, ' ').trim())",
            selector);
    return ((List<?>) texts).stream().map(String::valueOf).toList();
  }

  public void shows(String selector, String... parts) {
    eventually()
        .untilAsserted(() -> assertThat(String.join("\n", texts(selector))).contains(parts));
  }

  public void lacks(String selector) {
    eventually().untilAsserted(() -> assertThat(texts(selector)).isEmpty());
  }

  /** Waits until the rows of the table under that title pass the check. */
  public void rows(String title, Consumer<ListAssert<String>> check) {
    eventually().untilAsserted(() -> check.accept(assertThat(texts(rowsOf(title)))));
  }

  /** The title may be only the end of the card's. */
  public static String rowsOf(String title) {
    return "section[aria-label$='" + title + "'] .scroller tbody tr";
  }

  /** The button, link or label with that text. */
  public void click(String text) {
    use(
        "[...scope.querySelectorAll('button:enabled, a, label, summary')].find((each) => each.innerText.trim() === arguments[0])",
        text,
        WebElement::click);
  }

  public void fill(String name, String value) {
    use(
        "scope.querySelector(`[name='${arguments[0]}'], input[aria-label='${arguments[0]}']`)",
        name,
        control -> {
          if (control.getTagName().equals("select")) {
            control.findElement(By.cssSelector("[value='" + value + "']")).click();
          } else if ("datetime-local".equals(control.getDomAttribute("type"))) {
            // What its keys do depends on the locale.
            script("arguments[0].value = arguments[1]", control, value);
          } else {
            control.clear();
            control.sendKeys(value);
          }
        });
  }

  private void use(String expression, String argument, Consumer<WebElement> action) {
    eventually()
        .alias("the page offers " + argument)
        .ignoreException(StaleElementReferenceException.class)
        .until(
            () -> {
              var found =
                  Optional.ofNullable(
                      (WebElement) script(SCOPE + "return " + expression, argument));
              found.ifPresent(action);
              return found.isPresent();
            });
  }

  /** Confirms the action whose dialog is open, and closes that once it has told the outcome. */
  public void confirm(String verb, String outcome) {
    click(verb);
    shows(".action .notice", outcome);
    click("Close");
    lacks(".action");
  }

  public void press(CharSequence... keys) {
    new Actions(driver).sendKeys(keys).perform();
  }

  /** The text of what has the focus. */
  public String focused() {
    return String.valueOf(script("return document.activeElement.innerText.trim()"));
  }

  public void tabTo(String text) {
    for (int presses = 0; !focused().equals(text); presses++) {
      assertThat(presses).as("presses of Tab to reach %s", text).isLessThan(60);
      press(Keys.TAB);
    }
  }

  /** Checks that the view fits a phone, and keeps pictures of it if they are wanted. */
  public void review(String name) {
    photograph(name, WIDE);
    resize(PHONE);
    eventually()
        .untilAsserted(
            () ->
                assertThat(script(SCROLLS_SIDEWAYS))
                    .as("%s is too wide for a phone", name)
                    .isEqualTo(false));
    photograph(name + "-narrow", PHONE);
    resize(WIDE);
  }

  private void photograph(String name, Dimension size) {
    String directory = System.getProperty("console.screenshots");
    if (directory == null) {
      return;
    }
    Object height =
        script("return document.querySelector('dialog[open]') ? 0 : document.body.scrollHeight");
    resize(
        new Dimension(
            size.width, Ints.constrainToRange(((Number) height).intValue(), size.height, 2000)));
    try {
      for (String scheme : List.of("dark", "light")) {
        driver.executeCdpCommand(
            "Emulation.setEmulatedMedia",
            Map.of("features", List.of(Map.of("name", "prefers-color-scheme", "value", scheme))));
        Files.write(
            Path.of(directory, name + "-" + scheme + ".png"),
            driver.getScreenshotAs(OutputType.BYTES));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void resize(Dimension size) {
    driver.executeCdpCommand(
        "Emulation.setDeviceMetricsOverride",
        Map.of(
            "width", size.width, "height", size.height, "deviceScaleFactor", 1, "mobile", false));
  }

  /** Since the last call: scripts that have thrown, and breaches of the security policy. */
  public List<String> errors() {
    return driver.manage().logs().get(LogType.BROWSER).getAll().stream()
        .map(LogEntry::getMessage)
        // A call that is refused or unanswered, which the page reports itself.
        .filter(message -> !message.matches("(?s).*/api/.*Failed to load resource.*"))
        .toList();
  }

  @Override
  public void close() {
    driver.quit();
  }
}

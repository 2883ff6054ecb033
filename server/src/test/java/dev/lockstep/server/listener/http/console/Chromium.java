package dev.lockstep.server.listener.http.console;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.common.base.Splitter;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jsoup.Jsoup;
import org.jsoup.nodes.Document;

/** A headless browser with a new profile for each page. */
record Chromium(Path program, Path directory) {
  /** Skips the test if there is none. */
  static Chromium find(Path directory) {
    Optional<Path> program =
        Splitter.on(File.pathSeparatorChar)
            .splitToStream(System.getenv("PATH"))
            .flatMap(bin -> Stream.of(Path.of(bin, "chromium"), Path.of(bin, "chromium-browser")))
            .filter(Files::isExecutable)
            .findFirst();
    assumeTrue(program.isPresent(), "Chromium is not on PATH, so the console cannot be drawn");
    return new Chromium(program.get(), directory);
  }

  /** The page as its script leaves it, which must have broken no rule of its security policy. */
  Document open(String url) throws IOException, InterruptedException {
    Path run = Files.createTempDirectory(directory, "chromium");
    var command =
        new ArrayList<>(
            List.of(
                program.toString(),
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--user-data-dir=" + run.resolve("profile"),
                "--enable-logging=stderr",
                // The page's clock stands still while it fetches, so this is no race.
                "--virtual-time-budget=1000",
                "--dump-dom"));
    if (System.getProperty("user.name").equals("root")) {
      command.add("--no-sandbox");
    }
    command.add(url);
    File dom = run.resolve("dom.html").toFile();
    Path log = run.resolve("log");
    Process browser =
        new ProcessBuilder(command).redirectOutput(dom).redirectError(log.toFile()).start();
    try {
      assertThat(browser.waitFor(PATIENCE.toSeconds(), SECONDS)).as("Chromium ends").isTrue();
    } finally {
      browser.descendants().forEach(ProcessHandle::destroyForcibly);
      browser.destroyForcibly();
    }
    assertThat(browser.exitValue()).as(Files.readString(log)).isZero();
    assertThat(Files.readAllLines(log)).noneMatch(line -> line.contains(":CONSOLE"));
    return Jsoup.parse(dom);
  }
}

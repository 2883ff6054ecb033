package dev.lockstep.cli.acceptance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.cli.fixture.Ports;
import dev.lockstep.cli.fixture.Release;
import dev.lockstep.cli.fixture.RunningCommand;
import dev.lockstep.cli.fixture.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The archive and the launcher, with no cluster. */
class LauncherIT {
  @AutoClose private static final Sandbox sandbox = new Sandbox("launcher");

  @Test
  void theArchiveHoldsThePublicApiAndTheManual() {
    assertThat(List.of("LICENSE", "docs/cli.md", "proto/lockstep/v1/log.proto"))
        .allSatisfy(file -> assertThat(Release.home().resolve(file)).isRegularFile());
    assertThat(Release.home().resolve("proto/lockstep").toFile().list()).containsExactly("v1");
  }

  @Test
  void nativeLibrariesComeForLinuxAndMacOs() throws IOException {
    var entries = new ArrayList<String>();
    try (var jars = Files.newDirectoryStream(Release.home().resolve("lib"), "{rocks,zstd}*")) {
      for (Path jar : jars) {
        try (var zip = new ZipFile(jar.toFile())) {
          zip.stream().forEach(entry -> entries.add(entry.getName()));
        }
      }
    }

    assertThat(String.join("\n", entries))
        .contains("jni-linux64.so", "jni-linux-aarch64.so", "jni-osx-arm64", "jni-osx-x86_64")
        .contains("linux/amd64/libzstd", "darwin/aarch64/libzstd");
  }

  @Test
  void itRunsThroughAChainOfLinks() {
    RunningCommand version =
        sandbox
            .shell(
                "mkdir 'a b'; ln -s \"$LOCKSTEP\" 'a b/one'; ln -s 'a b/one' two; ./two --version")
            .succeeds();

    assertThat(version.stdout()).matches("lockstep \\d+\\.\\d+\\.\\d+.*\n");
    assertThat(version.stderr()).isEmpty();
  }

  @Test
  void aCheckoutIsBuiltOnceEvenIfMavenLeavesTheJarAlone() {
    RunningCommand builds =
        sandbox.shell(
            """
            mkdir -p checkout/{bin,tools,cli/target/lib} && cd checkout
            cp "$LOCKSTEP" bin/
            touch -t 200001010000 cli/target/lib/lockstep-cli.jar
            for module in . cli proto statemachine server client; do
              mkdir -p $module/src/main && touch $module/pom.xml
            done
            printf '#!/bin/sh\\necho built >> builds' > tools/mvn && chmod +x tools/mvn
            for run in 1 2; do PATH=$PWD/tools:$PATH bin/lockstep -V >/dev/null 2>&1 || true; done
            cat builds
            """);

    assertThat(builds.succeeds().stdout()).isEqualTo("built\n");
  }

  @Test
  void aMissingOrOldJavaIsExplained() {
    sandbox.shell("JAVA_HOME=$PWD/none \"$LOCKSTEP\" -V").failsWith(1, "JAVA_HOME", "no bin/java");
    sandbox
        .shell(
            """
            mkdir -p old/bin
            printf '#!/bin/sh\\necho openjdk version \\\\"1.8.0_402\\\\" >&2' > old/bin/java
            chmod +x old/bin/java
            JAVA_HOME=$PWD/old "$LOCKSTEP" -V
            """)
        .failsWith(1, "Java 1.8.0_402", "Java 17 or newer");
  }

  @Test
  void aNodeIsGivenItsClassDataArchiveOrListsClassesForOne() {
    RunningCommand options =
        sandbox.shell(
            """
            mkdir -p echo/bin 'my home' && echo 'JAVA_VERSION="17"' > echo/release
            printf '#!/bin/sh\\nprintf "%%s\\\\n" "$@"' > echo/bin/java && chmod +x echo/bin/java
            export JAVA_HOME=$PWD/echo HOME="$PWD/my home" LOCKSTEP_JAVA_OPTS= XDG_CACHE_HOME=
            used() { "$LOCKSTEP" server | grep -Eo 'DumpLoadedClassList|SharedArchiveFile' || echo none; }
            used
            touch "$("$LOCKSTEP" server | sed -n 's/^-Dlockstep.archive.file=//p')"
            used
            LOCKSTEP_JAVA_OPTS=-Xshare:off used
            HOME=$PWD/missing used
            chmod go+w "$HOME/.cache"
            used
            chmod go-w "$HOME/.cache" && chmod go+w "$HOME/.cache/lockstep"
            used
            """);

    assertThat(options.succeeds().stdout().lines())
        .containsExactly(
            "DumpLoadedClassList", "SharedArchiveFile", "none", "none", "none", "none");
    assertThat(options.stderr()).isEmpty();
    assertThat(sandbox.file("missing")).doesNotExist();
  }

  @Test
  void wrongUsageExitsWithTwoAndPrintsNoResult() {
    assertThat(sandbox.spawn("topc").failsWith(2, "Did you mean topic").stdout()).isEmpty();
    assertThat(sandbox.run("topic").failsWith(2, "Usage: lockstep topic").stdout()).isEmpty();
    sandbox.run("topic list --servers nonsense").failsWith(2, "--servers", "nonsense");
    sandbox.run("server --id n1 --data d --listen 0.0.0.0:1").failsWith(2, "--advertise");
    sandbox.run("server --config none.conf").failsWith(1, "none.conf", "no such file");
  }

  @Test
  void aClusterThatIsNotThereIsNamed() {
    String nobody = "127.0.0.1:" + Ports.freeBase();

    sandbox.run("--timeout 500ms --servers " + nobody + " topic list").failsWith(1, nobody);
  }

  @Test
  void bashCompletesSubcommands() {
    RunningCommand completion =
        sandbox.shell(
            """
            eval "$("$LOCKSTEP" completion bash)"
            COMP_WORDS=(lockstep topic des) COMP_CWORD=2 COMP_LINE='lockstep topic des'
            _complete_lockstep || true
            echo "${COMPREPLY[@]}"
            """);

    assertThat(completion.succeeds().stdout()).isEqualToIgnoringWhitespace("describe");
  }
}

package dev.lockstep.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.io.MoreFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.SortedSet;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Nothing that a release offered may be gone or changed. */
class BaselineTest {
  private static final Path RELEASES = Path.of("../compatibility");

  static Stream<Arguments> surfaces() throws IOException, ReflectiveOperationException {
    return Stream.of(
        Arguments.of("protos.txt", Surface.ofProtos()),
        Arguments.of("client.txt", Surface.ofClient()),
        Arguments.of("commands.txt", Surface.ofCommands(Main.commandLine())));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("surfaces")
  void everyLineOfEveryReleaseStillHolds(String file, SortedSet<String> now) throws IOException {
    String version = System.getProperty("lockstep.record");
    if (version != null) {
      Files.write(
          Files.createDirectories(RELEASES.resolve(version)).resolve(file),
          now,
          StandardOpenOption.CREATE_NEW);
    }

    assertThat(MoreFiles.listFiles(RELEASES))
        .filteredOn(Files::isDirectory)
        .isNotEmpty()
        .allSatisfy(
            release ->
                assertThat(Files.readAllLines(release.resolve(file)))
                    .isNotEmpty()
                    .filteredOn(line -> !now.contains(line))
                    .as("gone or changed since %s", release.getFileName())
                    .isEmpty());
  }
}

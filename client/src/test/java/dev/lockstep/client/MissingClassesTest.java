package dev.lockstep.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.lockstep.client.telemetry.MicrometerMetrics;
import dev.lockstep.client.telemetry.OpenTelemetryTracing;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The client without its optional libraries, and beside a gRPC that lacks an internal class. */
@Timeout(60)
class MissingClassesTest {
  private static final Path SOURCES = Path.of("src/main/java");
  private static final Set<String> ADAPTERS =
      Set.of(
          MicrometerMetrics.class.getName(),
          OpenTelemetryTracing.class.getName(),
          "dev.lockstep.client.telemetry.HeaderPropagation");

  @RegisterExtension final ScriptedCluster cluster = ScriptedCluster.start();

  /** Loads Lockstep's classes anew, and denies them those whose names have certain beginnings. */
  private static final class Without extends ClassLoader {
    private final List<String> missing;

    Without(String... missing) {
      super(MissingClassesTest.class.getClassLoader());
      this.missing = List.of(missing);
    }

    @Override
    protected synchronized Class<?> loadClass(String name, boolean resolve)
        throws ClassNotFoundException {
      if (missing.stream().anyMatch(name::startsWith)) {
        throw new ClassNotFoundException(name);
      } else if (!name.startsWith("dev.lockstep.client.")) {
        return super.loadClass(name, resolve);
      }
      Class<?> loaded = findLoadedClass(name);
      return loaded == null ? define(name) : loaded;
    }

    private Class<?> define(String name) throws ClassNotFoundException {
      try (InputStream file = getResourceAsStream(name.replace('.', '/') + ".class")) {
        byte[] code = file.readAllBytes();
        return defineClass(name, code, 0, code.length);
      } catch (IOException e) {
        throw new ClassNotFoundException(name, e);
      }
    }
  }

  /** Writes a record to the servers, and returns the values that it reads. */
  public static final class Application implements Function<String, List<String>> {
    @Override
    public List<String> apply(String servers) {
      var values = new ArrayList<String>();
      ClientExamples.firstRecord(servers, record -> values.add(new String(record.value(), UTF_8)));
      return values;
    }
  }

  @Test
  void itWritesAndReads() throws ReflectiveOperationException {
    var loader =
        new Without(
            "io.micrometer.", "io.opentelemetry.", "io.grpc.netty.shaded.io.grpc.netty.Internal");
    Class<?> application = loader.loadClass(Application.class.getName());

    Object values =
        application
            .getMethod("apply", String.class)
            .invoke(application.getConstructor().newInstance(), cluster.servers());

    assertThat(values).isEqualTo(List.of("paid"));
  }

  /** As Spring does with the class of each bean. */
  @Test
  void everyClassButTheAdaptersCanBeReflectedOn() throws IOException {
    var loader = new Without("io.micrometer.", "io.opentelemetry.");
    try (Stream<Path> files = Files.walk(SOURCES)) {
      assertThat(files.filter(Files::isRegularFile).map(MissingClassesTest::classOf))
          .filteredOn(name -> !ADAPTERS.contains(name) && !name.endsWith("package-info"))
          .contains(Lockstep.class.getName())
          .allSatisfy(
              name ->
                  assertThatCode(() -> reflectOn(loader.loadClass(name)))
                      .doesNotThrowAnyException());
    }
  }

  private static String classOf(Path source) {
    return SOURCES.relativize(source).toString().replace(".java", "").replace('/', '.');
  }

  private static void reflectOn(Class<?> type) {
    var unused =
        List.of(
            type.getDeclaredMethods(), type.getDeclaredFields(), type.getDeclaredConstructors());
    Stream.of(type.getDeclaredClasses()).forEach(MissingClassesTest::reflectOn);
  }
}

package dev.lockstep.lab.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The Java client 3.9, which knows only the older protocols for transactions and groups. */
class OlderClientTest extends OnThreeNodes {
  /** Maven copies it there. */
  private static final Path JAR = Path.of("target", "older-client", "kafka-clients.jar");

  @Test
  @Timeout(value = 4, unit = TimeUnit.MINUTES)
  @SuppressWarnings("unchecked") // It is an OlderClientProgram, but of another class loader.
  void itCopiesEveryRecordOnceWhileEachNodeInTurnDies() throws Exception {
    assertThat(JAR).exists();
    List<Runnable> deaths =
        nodes.addresses().stream()
            .<Runnable>map(
                node ->
                    () -> {
                      nodes.startAll();
                      nodes.stop(node);
                    })
            .toList();
    URL[] classPath = {
      JAR.toUri().toURL(), getClass().getProtectionDomain().getCodeSource().getLocation()
    };
    ClassLoader usual = Thread.currentThread().getContextClassLoader();
    try (var loader = new URLClassLoader(classPath, new WithoutKafka())) {
      // The client looks up the classes that its settings name there.
      Thread.currentThread().setContextClassLoader(loader);
      var program =
          (BiConsumer<String, List<Runnable>>)
              loader.loadClass(OlderClientProgram.class.getName()).getConstructor().newInstance();

      program.accept(nodes.bootstrapServers(), deaths);
    } finally {
      Thread.currentThread().setContextClassLoader(usual);
    }
  }

  /** The test's libraries, but for Kafka's and for the code that uses them. */
  private static final class WithoutKafka extends ClassLoader {
    WithoutKafka() {
      super(getPlatformClassLoader());
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
      if (name.contains(".kafka.")) {
        throw new ClassNotFoundException(name);
      }
      return OlderClientTest.class.getClassLoader().loadClass(name);
    }
  }
}

package dev.lockstep.lab.kafka;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;

/** One cluster for all the tests of a class. */
@Tag("kafka")
abstract class OnThreeNodes {
  static Nodes nodes;

  @BeforeAll
  static void startNodes(@TempDir Path scratch) throws IOException {
    nodes = new Nodes(scratch, 3);
  }

  @AfterAll
  static void stopNodes() {
    nodes.close();
  }

  static Admin admin() {
    return Admin.create(Map.<String, Object>of("bootstrap.servers", nodes.bootstrapServers()));
  }

  static void createTopics(int partitions, String... names) throws Exception {
    try (Admin admin = admin()) {
      admin
          .createTopics(
              Stream.of(names).map(name -> new NewTopic(name, partitions, (short) 3)).toList())
          .all()
          .get();
    }
  }
}

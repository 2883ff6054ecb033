package dev.lockstep.server.release;

import static dev.lockstep.server.LocalCluster.PATIENCE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.io.MoreFiles;
import dev.lockstep.api.v1.Finding;
import dev.lockstep.api.v1.Record;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.AccessAdmin;
import dev.lockstep.client.admin.AccessRule;
import dev.lockstep.client.backup.BackupProgress;
import dev.lockstep.client.backup.RestoreOptions;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.producer.TransactionalProducer;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.PlainCalls;
import dev.lockstep.server.node.Platform;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What each release stored must open, whole, in this one. */
class StoredDataTest {
  private static final Path RELEASES = Path.of("../compatibility");

  @AutoClose
  private final LocalCluster cluster =
      new LocalCluster(1, LocalCluster.tuning(256 << 20, 1 << 30), name -> Platform.REAL);

  @AutoClose
  private final Lockstep client =
      Lockstep.builder().servers(cluster.servers()).timeout(PATIENCE).build();

  @BeforeAll
  static void recordANewReleaseIfAsked() throws IOException {
    String version = System.getProperty("lockstep.record");
    if (version != null) {
      ReleaseFixture.write(RELEASES.resolve(version));
    }
  }

  static List<Path> releases() throws IOException {
    return MoreFiles.listFiles(RELEASES).stream().filter(Files::isDirectory).toList();
  }

  @ParameterizedTest
  @MethodSource("releases")
  void aDataDirectoryOpensAndTakesMore(Path release) throws IOException {
    try (FileSystem zip = FileSystems.newFileSystem(release.resolve("data.zip"))) {
      ReleaseFixture.copy(zip.getPath("/"), cluster.config("n1").dataDirectory());
    }
    cluster.startAll();

    assertHoldsTheFixture();
    assertThat(client.admin().access().list())
        .singleElement()
        .returns("shop", AccessAdmin.Caller::name)
        .returns(
            List.of(AccessRule.onTopic(AccessRule.Right.WRITE, "orders").asPrefix()),
            AccessAdmin.Caller::rules)
        .returns(1, caller -> caller.tokens().size());
    try (TransactionalProducer producer = client.producer().buildTransactional("checkout")) {
      producer.begin();
      assertThat(
              producer
                  .send(ProducerRecord.of("orders", null, null).withPartition(1))
                  .join()
                  .offset())
          .isEqualTo(2);
      producer.commit();
    }
  }

  @ParameterizedTest
  @MethodSource("releases")
  void aBackupIsRestored(Path release) throws IOException {
    cluster.startAll();
    client
        .backups()
        .restore(
            release.resolve("backup.bin"), RestoreOptions.everything(), BackupProgress.IGNORED);

    assertHoldsTheFixture();
  }

  private void assertHoldsTheFixture() {
    var prices = new KeyedTopic(cluster, "prices");
    assertThat(prices.lines("")).containsExactly("2 tea=3", "3 milk");
    assertThat(client.get("prices", "tea".getBytes(UTF_8))).isPresent();
    assertThat(
            new KeyedTopic(cluster, "orders")
                .lines("").stream().map(line -> line.replace(ReleaseFixture.LARGE, "large")))
        .containsExactly("0 NONE=large", "1 LZ4=large", "2 ZSTD=large");
    assertThat(PlainCalls.readAll(cluster.log("n1"), "orders", 1, ""))
        .singleElement()
        .returns(1L, Record::getOffset)
        .returns("paid", record -> record.getValue().toStringUtf8());
    assertThat(client.admin().groups().offsets("billing"))
        .isEqualTo(Map.of(new TopicPartition("orders", 1), 1L));
    for (String topic : List.of("prices", "orders")) {
      assertThat(new KeyedTopic(cluster, topic).verify().get("n1").getFinding())
          .isEqualTo(Finding.FINDING_SOUND);
    }
  }
}

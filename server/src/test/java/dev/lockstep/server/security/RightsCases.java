package dev.lockstep.server.security;

import static dev.lockstep.client.admin.AccessRule.Right.ADMIN;
import static dev.lockstep.client.admin.AccessRule.Right.READ;
import static dev.lockstep.client.admin.AccessRule.Right.WRITE;
import static dev.lockstep.client.admin.AccessRule.onCluster;
import static dev.lockstep.client.admin.AccessRule.onGroup;
import static dev.lockstep.client.admin.AccessRule.onTopic;
import static dev.lockstep.client.admin.AccessRule.onTransactionalId;
import static dev.lockstep.server.PlainCalls.batch;
import static dev.lockstep.server.PlainCalls.fetch;
import static dev.lockstep.server.PlainCalls.refusalOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.api.v1.FetchRequest;
import dev.lockstep.api.v1.FetchResponse;
import dev.lockstep.api.v1.LogGrpc;
import dev.lockstep.api.v1.ProduceRequest;
import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.api.v1.RegisterProducerRequest;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.AccessAdmin;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.Topic;
import dev.lockstep.client.backup.BackupContents;
import dev.lockstep.client.backup.BackupProgress;
import dev.lockstep.client.backup.Backups;
import dev.lockstep.client.backup.RestoreOptions;
import dev.lockstep.client.consumer.GroupConsumer;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.TransactionalProducer;
import dev.lockstep.client.records.TopicPartition;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a rule allows, and what it keeps from its caller. */
abstract class RightsCases extends WithSecureCluster {
  @Test
  void anExactlyOnceJobNeedsOnlyTheRightsThatTheManualNames() {
    topic("job.in", "first");
    topic("job.out");
    Lockstep job =
        cluster.connect(
            cluster.admit(
                "job",
                onTopic(READ, "job.in"),
                onTopic(WRITE, "job.out"),
                onGroup(WRITE, "job"),
                onTransactionalId(WRITE, "job-").asPrefix()));

    try (GroupConsumer member = job.consumer().commitManually().buildInGroup("job");
        TransactionalProducer producer = job.producer().buildTransactional("job-1")) {
      member.subscribe(List.of("job.in"));
      awaitRecord(member);
      producer.begin();
      producer.send(record("job.out"));
      producer.addOffsets(member.offsets());
      producer.commit();
    }

    assertThat(valuesIn("job.out")).containsExactly("value");
    assertThat(job.admin().groups().offsets("job")).containsValue(1L);
    assertThat(job.admin().listTopics())
        .extracting(Topic::name)
        .containsExactly("job.in", "job.out");
  }

  @Test
  void aReaderLearnsTheIdOfAnOpenTransactionOnlyWithARightOnIt() {
    topic("blocked");
    String reader = cluster.admit("only-reader", onTopic(READ, "blocked")).secret();
    String colleague =
        cluster
            .admit("colleague", onTopic(READ, "blocked"), onTransactionalId(WRITE, "open"))
            .secret();
    FetchRequest read = fetch("blocked", 0, 0).build();
    try (TransactionalProducer producer = cluster.root.producer().buildTransactional("open")) {
      producer.begin();
      producer.send(record("blocked")).join();

      for (String node : cluster.nodes.names()) {
        FetchResponse unnamed = LogGrpc.newBlockingStub(cluster.channel(node, reader)).fetch(read);
        assertThat(unnamed.hasBlockingTransaction()).isTrue();
        assertThat(unnamed.getBlockingTransaction().getTransactionalId()).isEmpty();
        FetchResponse named = LogGrpc.newBlockingStub(cluster.channel(node, colleague)).fetch(read);
        assertThat(named.getBlockingTransaction().getTransactionalId()).isEqualTo("open");
      }
    }
  }

  @Test
  void aBackupAndARestoreNeedOnlyTheRightsThatTheManualNames(@TempDir Path directory)
      throws IOException {
    topic("copied", "first", "second");
    Admin root = cluster.root.admin();
    root.groups().reset("copying", Map.of(new TopicPartition("copied", 0), 1L));
    Path file = directory.resolve("copied.backup");

    cluster
        .connect(cluster.admit("copier", onTopic(READ, "copied"), onGroup(READ, "copying")))
        .backups()
        .write(file, Set.of(), BackupProgress.IGNORED);
    root.deleteTopic("copied");
    cluster
        .connect(cluster.admit("restorer", onTopic(ADMIN, "copied"), onGroup(WRITE, "copying")))
        .backups()
        .restore(file, RestoreOptions.everything(), BackupProgress.IGNORED);

    assertThat(valuesIn("copied")).containsExactly("first", "second");
    assertThat(root.groups().offsets("copying")).containsValue(1L);
  }

  @Test
  void aBackupSaysHowManyGroupsItsCallerCouldNotSee(@TempDir Path directory) throws IOException {
    topic("half-seen", "first");
    for (String group : List.of("seen", "unseen")) {
      cluster.root.admin().groups().reset(group, Map.of(new TopicPartition("half-seen", 0), 1L));
    }
    Path file = directory.resolve("half-seen.backup");

    cluster
        .connect(cluster.admit("half-sighted", onTopic(READ, "half-seen"), onGroup(READ, "seen")))
        .backups()
        .write(file, Set.of(), BackupProgress.IGNORED);

    BackupContents contents = Backups.check(file, BackupProgress.IGNORED);
    assertThat(contents.groups()).containsExactly("seen");
    assertThat(contents.hiddenGroups()).isEqualTo(1);
  }

  @Test
  void aProducerIdIsItsCallersAloneThroughWhicheverNodeItWasIssued() {
    topic("shared");
    String first = cluster.admit("first", onTopic(WRITE, "shared")).secret();
    String second = cluster.admit("second", onTopic(WRITE, "shared")).secret();

    for (String node : cluster.nodes.names()) {
      var own = LogGrpc.newBlockingStub(cluster.channel(node, first));
      long id = own.registerProducer(RegisterProducerRequest.getDefaultInstance()).getProducerId();
      ProduceRequest write =
          batch("shared", node)
              .setProducer(ProducerSequence.newBuilder().setProducerId(id))
              .build();

      for (var other :
          List.of(
              LogGrpc.newBlockingStub(cluster.channel(node, second)), cluster.nodes.log(node))) {
        assertThat(refusalOf(() -> other.produce(write)).getMessage())
            .contains("was not issued to");
      }
      assertThat(own.produce(write).getDuplicate()).isFalse();
    }
    assertThat(valuesIn("shared")).containsExactly("n1", "n2", "n3");
  }

  @Test
  void aReaderThatTriesToWriteIsRefusedWithoutAWait() {
    topic("readable");
    Producer producer =
        cluster.connect(cluster.admit("mere-reader", onTopic(READ, "readable"))).producer().build();

    assertThatThrownBy(() -> producer.send(record("readable")).join())
        .hasMessageContaining("may write to no topic")
        .hasMessageNotContaining("Gave up");
  }

  @Test
  void aRuleThatCouldAllowNothingIsRefusedAndSoIsTakingAwayWhatIsNotThere() {
    AccessAdmin access = cluster.access();
    String token = cluster.admit("picky", onTopic(READ, "a").asPrefix()).secret();

    assertThatThrownBy(() -> access.grant("picky", onTopic(READ, "a*")))
        .hasMessageContaining("give a prefix");
    assertThatThrownBy(() -> access.grant("picky", onTopic(READ, "")))
        .hasMessageContaining("No topic can be called");
    assertThatThrownBy(() -> access.grant("picky", onCluster(WRITE)))
        .hasMessageContaining("read and admin");
    assertThatThrownBy(() -> access.grant("(node)", onCluster(READ)))
        .hasMessageContaining("not a valid name");
    assertThatThrownBy(() -> access.revoke("picky", onTopic(READ, "a")))
        .hasMessageContaining("no such rule");
    assertThatThrownBy(() -> access.remove("nobody")).hasMessageContaining("no caller");
    assertThatThrownBy(() -> access.revokeToken(token))
        .hasMessageContaining("16 characters")
        .hasMessageNotContaining(token);
  }
}

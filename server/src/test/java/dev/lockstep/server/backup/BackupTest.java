package dev.lockstep.server.backup;

import static dev.lockstep.api.v1.Reason.REASON_RESYNC_REQUIRED;
import static dev.lockstep.client.backup.BackupProgress.IGNORED;
import static dev.lockstep.client.backup.BackupProgress.Stage.COPYING;
import static dev.lockstep.server.KeyedTopic.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.google.common.primitives.Bytes;
import dev.lockstep.api.v1.BackupGrpc;
import dev.lockstep.api.v1.RenewCutRequest;
import dev.lockstep.api.v1.TakeCutRequest;
import dev.lockstep.client.backup.BackupContents;
import dev.lockstep.client.backup.BackupProgress;
import dev.lockstep.client.backup.Backups;
import dev.lockstep.client.backup.RestoreOptions;
import dev.lockstep.client.errors.BadBackupException;
import dev.lockstep.client.errors.BadBackupException.Fault;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.server.KeyedTopic;
import dev.lockstep.server.PlainCalls;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.Map;
import java.util.Set;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.Test;

/** What a backup stands for when the log changes under it, and what becomes of its file. */
class BackupTest extends OnSourceNode {
  private static final int MAGIC_BYTES = 16;

  @Test
  void recordsAppendedAfterTheCutAreLeftOut() throws IOException {
    KeyedTopic topic = KeyedTopic.create(source);
    fill(topic, 5);

    BackupContents contents = backUp(topic, afterFirstPage(() -> topic.put("late", "1")));

    assertThat(contents.topics().get(0).partitions())
        .containsExactly(new BackupContents.Partition(0, 0, 5, 5));
    assertThat(topic.status().getEndOffset()).isEqualTo(6);
  }

  @Test
  void aKeyThatIsOverwrittenAndCompactedAheadOfTheBackupKeepsItsValueOfTheCut() throws IOException {
    KeyedTopic topic = KeyedTopic.create(source, "cleanup.policy", "compact");
    fill(topic, 5);
    topic.put("tea", "3");

    backUp(
        topic,
        afterFirstPage(
            () -> {
              topic.put("tea", "4");
              topic.compact();
            }));

    assertThat(restoreBeside(topic).get("tea").orElseThrow().getValue().toStringUtf8())
        .isEqualTo("3");
    topic.compact();
    assertThat(topic.records("")).as("once the backup is done").hasSize(6);
  }

  @Test
  void aKeyThatWasDeletedAtTheCutStaysDeletedThoughItsTombstoneIsDue() throws IOException {
    KeyedTopic topic =
        KeyedTopic.create(source, "cleanup.policy", "compact", "delete.retention.ms", "0");
    topic.alter("min.compaction.lag.ms", "3600000");
    topic.put("tea", "3");
    fill(topic, 5);
    topic.put("tea", null);

    backUp(
        topic,
        afterFirstPage(
            () -> {
              topic.alter("min.compaction.lag.ms", "0");
              topic.compact();
              topic.compact();
            }));

    KeyedTopic restored = restoreBeside(topic);
    assertThat(restored.get("tea")).isEmpty();
    assertThat(restored.records("")).hasSize(7);
    assertThat(restored.put("tea", "5")).isEqualTo(7);
  }

  @Test
  void aBackupThatATrimOvertakesBeginsAgainAtTheNewStart() throws IOException {
    KeyedTopic topic = KeyedTopic.create(source);
    fill(topic, 6);

    BackupContents contents = backUp(topic, afterFirstPage(() -> topic.trim(4)));

    assertThat(contents.topics().get(0).partitions())
        .containsExactly(new BackupContents.Partition(0, 4, 6, 2));
  }

  @Test
  void aBackupThatIsAlwaysOvertakenGivesUpAndNamesTheCause() {
    KeyedTopic topic = KeyedTopic.create(source);
    fill(topic, 4);
    BackupProgress overtaking =
        (stage, done, total) -> {
          topic.trim(topic.status().getEndOffset());
          fill(topic, 4);
        };

    assertThatThrownBy(() -> backUp(topic, overtaking))
        .hasMessageContainingAll(topic.name(), "trims");
    assertThat(directory).isEmptyDirectory();
  }

  @Test
  void retentionWaitsForTheBackupAndThenGoesOn() throws IOException {
    KeyedTopic topic = KeyedTopic.create(source);
    fill(topic, 6);
    Runnable expire =
        () -> {
          KeyedTopic other = KeyedTopic.create(source);
          other.put("tea", "3");
          topic.alter("retention.ms", "0");
          // Two reviews of the other topic take longer than the two that this one would need.
          for (long end = 1; end <= 2; end++) {
            other.alter("retention.ms", "0");
            long wanted = end;
            eventually().until(() -> other.status().getStartOffset() >= wanted);
            other.put("tea", "3");
          }
        };

    assertThat(backUp(topic, afterFirstPage(expire)).records()).isEqualTo(6);
    eventually().until(() -> topic.status().getStartOffset() == 6);
  }

  @Test
  void theCutOfAClientThatHasDiedHoldsRetentionOnlyForItsLease() {
    KeyedTopic topic = KeyedTopic.create(source);
    topic.put("tea", "3");
    var take = TakeCutRequest.newBuilder().addTopics(topic.name()).setLeaseMs(1000).build();
    var backups = BackupGrpc.newBlockingStub(source.channel("n1"));
    String cutId =
        eventually()
            .ignoreExceptions()
            .until(() -> backups.takeCut(take).getCutId(), id -> !id.isEmpty());

    topic.alter("retention.ms", "0");

    eventually().until(() -> topic.status().getStartOffset() == 1);
    backups.renewCut(RenewCutRequest.newBuilder().setCutId(cutId).build());
    var fetch = PlainCalls.fetch(topic.name(), 0, 0).setEncoded(true).setCutId(cutId).build();
    assertThat(PlainCalls.refusalOf(() -> topic.log().fetch(fetch)).getReason())
        .isEqualTo(REASON_RESYNC_REQUIRED);
  }

  @Test
  void aTopicDeletedMeanwhileFailsOnlyABackupThatNamesIt() throws IOException {
    var admin = sourceClient.admin();
    admin.listTopics().forEach(other -> admin.deleteTopic(other.name()));
    KeyedTopic named = KeyedTopic.create(source);
    fill(named, 4);
    assertThatThrownBy(() -> backUp(named, afterFirstPage(() -> admin.deleteTopic(named.name()))))
        .hasMessageContaining(named.name());

    KeyedTopic doomed = KeyedTopic.create(source);
    fill(doomed, 4);
    source.createTopic("stays", 1, 1);
    BackupContents contents =
        sourceClient
            .backups()
            .write(file(), Set.of(), afterFirstPage(() -> admin.deleteTopic(doomed.name())));

    assertThat(contents.topics()).map(BackupContents.Topic::name).containsExactly("stays");
  }

  @Test
  void restoredOffsetsReplaceThoseInTheEmptyTopicButNotLaterOnes() throws IOException {
    KeyedTopic topic = KeyedTopic.create(source);
    var groups = sourceClient.admin().groups();
    var copy = new TopicPartition(topic.name() + "-copy", 0);
    fill(topic, 2);
    groups.reset("job", Map.of(new TopicPartition(topic.name(), 0), 1L));
    backUp(topic, IGNORED);
    source.createTopic(copy.topic(), 1, 1);
    groups.reset("job", Map.of(copy, 0L));

    restoreBeside(topic);
    assertThat(groups.offsets("job")).containsEntry(copy, 1L);

    groups.reset("job", Map.of(copy, 2L));
    restoreBeside(topic);
    assertThat(groups.offsets("job")).containsEntry(copy, 2L);
  }

  @Test
  void anInterruptedBackupLeavesNoFile() {
    KeyedTopic topic = KeyedTopic.create(source);
    fill(topic, 4);
    Runnable interrupt =
        () -> {
          assertThat(file()).doesNotExist();
          Thread.currentThread().interrupt();
        };

    assertThatThrownBy(() -> backUp(topic, afterFirstPage(interrupt)))
        .isNotInstanceOf(AssertionError.class);

    assertThat(Thread.interrupted()).isTrue();
    assertThat(directory).isEmptyDirectory();
  }

  @Test
  void noFileIsReplacedNotEvenOneThatAppearsMeanwhile() {
    KeyedTopic topic = KeyedTopic.create(source);

    for (BackupProgress progress :
        new BackupProgress[] {
          afterFirstPage(() -> replaceFile("mine".getBytes(UTF_8))), Moment.failing(COPYING, 0)
        }) {
      assertThatThrownBy(() -> backUp(topic, progress))
          .isInstanceOf(FileAlreadyExistsException.class);
    }

    assertThat(file()).hasContent("mine");
    assertThat(directory.toFile().list()).hasSize(1);
  }

  @Test
  void everyCutAndEveryFlippedBitIsFoundAndNamed() throws IOException {
    byte[] whole = smallBackup();

    for (int at = 0; at < whole.length; at++) {
      assertThat(faultOf(Arrays.copyOf(whole, at)).fault())
          .as("cut at %s", at)
          .isEqualTo(Fault.TRUNCATED);
      byte[] flipped = whole.clone();
      flipped[at] ^= (byte) (1 << (at % 8));
      assertThat(faultOf(flipped).fault())
          .as("flipped at %s", at)
          .isEqualTo(at < MAGIC_BYTES ? Fault.FOREIGN : Fault.DAMAGED);
    }
    assertThat(faultOf(Bytes.concat(whole, whole))).hasMessageContaining("the file goes on");
    assertThat(faultOf("{\"key\": \"k\"}\n".getBytes(UTF_8)))
        .hasMessageContainingAll(file().toString(), "not a Lockstep backup");
  }

  @Test
  void halvesOfTwoBackupsOfTheSameRecordsDoNotMakeOne() throws IOException {
    KeyedTopic topic = KeyedTopic.create(source);
    backUp(topic, IGNORED);
    byte[] first = Files.readAllBytes(file());
    Files.delete(file());
    backUp(topic, IGNORED);
    byte[] spliced = Files.readAllBytes(file());
    int openingAt = MAGIC_BYTES + 8;
    System.arraycopy(
        first, 0, spliced, 0, openingAt + 12 + ByteBuffer.wrap(first).getInt(openingAt));

    assertThat(faultOf(spliced).fault()).isEqualTo(Fault.DAMAGED);
  }

  @Test
  void anotherFormatIsRefusedByItsNumber() throws IOException {
    byte[] whole = smallBackup();

    assertThat(faultOf(inFormat(99, whole)))
        .hasMessageContainingAll("format 99", "newer version")
        .returns(Fault.NEWER_FORMAT, thrown -> ((BadBackupException) thrown).fault());
    assertThat(faultOf(inFormat(1, whole))).hasMessageContainingAll("format 1", "no release");
  }

  private static byte[] inFormat(int version, byte[] backup) {
    var crc = new CRC32C();
    crc.update(ByteBuffer.allocate(8).putInt(0).putInt(version).flip());
    return ByteBuffer.wrap(backup)
        .putInt(MAGIC_BYTES, version)
        .putInt(MAGIC_BYTES + 4, (int) crc.getValue())
        .array();
  }

  private byte[] smallBackup() throws IOException {
    KeyedTopic topic = KeyedTopic.create(source);
    topic.put("tea", "3");
    topic.put("milk", null);
    backUp(topic, IGNORED);
    return Files.readAllBytes(file());
  }

  private BadBackupException faultOf(byte[] bytes) {
    replaceFile(bytes);
    return catchThrowableOfType(BadBackupException.class, () -> Backups.check(file(), IGNORED));
  }

  private void replaceFile(byte[] bytes) {
    try {
      Files.deleteIfExists(file());
      Files.write(file(), bytes);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static BackupProgress afterFirstPage(Runnable action) {
    return new Moment(COPYING, 0, action);
  }

  private KeyedTopic restoreBeside(KeyedTopic topic) throws IOException {
    var copy = new KeyedTopic(source, topic.name() + "-copy");
    var options = RestoreOptions.everything().withNewNames(Map.of(topic.name(), copy.name()));
    sourceClient.backups().restore(file(), options, IGNORED);
    return copy;
  }
}

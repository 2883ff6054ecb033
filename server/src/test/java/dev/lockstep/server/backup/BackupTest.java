package dev.lockstep.server.backup;

import static dev.lockstep.client.backup.BackupProgress.IGNORED;
import static dev.lockstep.client.backup.BackupProgress.Stage.COPYING;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.google.common.primitives.Bytes;
import dev.lockstep.client.backup.BackupContents;
import dev.lockstep.client.backup.BackupProgress;
import dev.lockstep.client.backup.Backups;
import dev.lockstep.client.backup.RestoreOptions;
import dev.lockstep.client.errors.BadBackupException;
import dev.lockstep.client.errors.BadBackupException.Fault;
import dev.lockstep.server.KeyedTopic;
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
  void recordsAppendedOnceThePartitionIsBegunAreLeftOut() throws IOException {
    KeyedTopic topic = KeyedTopic.create(source);
    fill(topic, 5);

    BackupContents contents = backUp(topic, afterFirstPage(() -> topic.put("late", "1")));

    assertThat(contents.topics().get(0).partitions())
        .containsExactly(new BackupContents.Partition(0, 0, 5, 5));
    assertThat(topic.status().getEndOffset()).isEqualTo(6);
  }

  @Test
  void aKeyThatIsOverwrittenAndCompactedAheadOfTheBackupIsNotLost() throws IOException {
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
        .isEqualTo("4");
  }

  @Test
  void aKeyWhoseTombstoneIsPurgedAheadOfTheBackupStaysDeleted() throws IOException {
    KeyedTopic topic =
        KeyedTopic.create(source, "cleanup.policy", "compact", "delete.retention.ms", "0");
    topic.alter("min.compaction.lag.ms", "3600000");
    topic.put("tea", "3");
    fill(topic, 5);

    backUp(
        topic,
        afterFirstPage(
            () -> {
              topic.put("tea", null);
              topic.alter("min.compaction.lag.ms", "0");
              topic.compact();
              topic.compact();
            }));

    KeyedTopic restored = restoreBeside(topic);
    assertThat(restored.get("tea")).isEmpty();
    assertThat(restored.records("")).hasSize(5).isEqualTo(topic.records(""));
    assertThat(restored.put("tea", "5")).isEqualTo(7);
  }

  @Test
  void aBackupThatRetentionOvertakesBeginsAgainAtTheNewStart() throws IOException {
    KeyedTopic topic = KeyedTopic.create(source);
    fill(topic, 6);

    BackupContents contents = backUp(topic, afterFirstPage(() -> topic.trim(4)));

    assertThat(contents.topics().get(0).partitions())
        .containsExactly(new BackupContents.Partition(0, 4, 6, 2));
  }

  @Test
  void aBackupThatIsAlwaysOvertakenGivesUpAndNamesTheSetting() {
    KeyedTopic topic = KeyedTopic.create(source);
    fill(topic, 4);
    BackupProgress overtaking =
        (stage, done, total) -> {
          topic.trim(topic.status().getEndOffset());
          fill(topic, 4);
        };

    assertThatThrownBy(() -> backUp(topic, overtaking))
        .hasMessageContainingAll(topic.name(), "retention.ms");
    assertThat(directory).isEmptyDirectory();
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
  void aNewerFormatIsRefusedByItsNumber() throws IOException {
    ByteBuffer newer = ByteBuffer.wrap(smallBackup());
    var crc = new CRC32C();
    crc.update(ByteBuffer.allocate(8).putInt(0).putInt(99).flip());
    newer.putInt(MAGIC_BYTES, 99).putInt(MAGIC_BYTES + 4, (int) crc.getValue());

    BadBackupException refusal = faultOf(newer.array());

    assertThat(refusal.fault()).isEqualTo(Fault.NEWER_FORMAT);
    assertThat(refusal).hasMessageContainingAll("format 99", "newer version");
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

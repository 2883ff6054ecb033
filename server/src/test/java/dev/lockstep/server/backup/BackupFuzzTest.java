package dev.lockstep.server.backup;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import com.google.common.primitives.Bytes;
import com.google.common.primitives.Ints;
import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.lockstep.api.backup.Entry;
import dev.lockstep.client.backup.BackupContents;
import dev.lockstep.client.backup.BackupProgress;
import dev.lockstep.client.backup.Backups;
import dev.lockstep.client.errors.BadBackupException;
import dev.lockstep.wire.Batches;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * An input is tried as a file, and as a list of entries that each get a right checksum, without
 * which no fuzzer would get past the first.
 */
class BackupFuzzTest {
  private static final byte[] MAGIC = "LOCKSTEP BACKUP\n".getBytes(US_ASCII);

  @TempDir static Path directory;

  static Stream<byte[]> seeds() throws IOException {
    byte[] real = Files.readAllBytes(Path.of("../compatibility/0.1.0/backup.bin"));
    var entries = new ByteArrayOutputStream();
    ByteBuffer frames = ByteBuffer.wrap(real).position(MAGIC.length + 8);
    while (frames.hasRemaining()) {
      int length = frames.getInt();
      // Short seeds are mutated to more effect.
      Entry entry = Entry.parseFrom(frames.slice(frames.position() + 4, length));
      if (length < 1000) {
        entry.writeDelimitedTo(entries);
      }
      frames.position(frames.position() + length + 8);
    }
    return Stream.of(entries.toByteArray(), Arrays.copyOf(real, 200), new byte[0]);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void aFileIsRefusedAsABadBackupOrHasOffsetsThatEncloseItsRecords(byte[] input)
      throws IOException {
    check(input);
    check(framed(input));
  }

  /** Only on request, since Jazzer instruments the whole JVM. */
  @EnabledIfEnvironmentVariable(named = "JAZZER_FUZZ", matches = "1")
  @MethodSource("seeds")
  @FuzzTest(maxDuration = "45s")
  void fuzz(byte[] input) throws IOException {
    aFileIsRefusedAsABadBackupOrHasOffsetsThatEncloseItsRecords(input);
  }

  private static void check(byte[] bytes) throws IOException {
    BackupContents contents;
    try {
      contents =
          Backups.check(Files.write(directory.resolve("backup"), bytes), BackupProgress.IGNORED);
    } catch (BadBackupException refused) {
      return;
    }
    for (BackupContents.Topic topic : contents.topics()) {
      for (BackupContents.Partition partition : topic.partitions()) {
        assertThat(partition.records())
            .isBetween(0L, partition.endOffset() - partition.startOffset());
      }
    }
  }

  private static byte[] framed(byte[] entries) throws IOException {
    var parts = new ArrayList<>(List.of(Ints.toByteArray(2)));
    var input = new ByteArrayInputStream(entries);
    try {
      for (Entry entry = Entry.parseDelimitedFrom(input);
          entry != null;
          entry = Entry.parseDelimitedFrom(input)) {
        byte[] body = withRightChecksum(entry).toByteArray();
        parts.addAll(List.of(Ints.toByteArray(body.length), body));
      }
    } catch (InvalidProtocolBufferException rest) {
      // The entries before it are the file.
    }
    var file = new ByteArrayOutputStream();
    file.write(MAGIC);
    var checksum = new byte[Integer.BYTES];
    for (byte[] part : parts) {
      checksum =
          Ints.toByteArray(Batches.checksum(ByteString.copyFrom(Bytes.concat(checksum, part))));
      file.write(Bytes.concat(part, checksum));
    }
    return file.toByteArray();
  }

  private static Entry withRightChecksum(Entry entry) {
    Entry.Builder repaired = entry.toBuilder();
    if (entry.hasBatch()) {
      repaired
          .getBatchBuilder()
          .getBatchBuilder()
          .setCrc32C(Batches.checksum(entry.getBatch().getBatch().getPayload()));
    }
    return repaired.build();
  }
}

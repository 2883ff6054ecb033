package dev.lockstep.statemachine.partition;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.Isolation;
import dev.lockstep.api.v1.ProducerSequence;
import dev.lockstep.api.v1.Record;
import dev.lockstep.api.v1.RecordList;
import dev.lockstep.internal.state.Append;
import dev.lockstep.internal.state.BatchHeader;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.MemoryTempDirs;
import dev.lockstep.statemachine.replica.Commands;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.replica.Payload;
import dev.lockstep.statemachine.store.Keyspace;
import dev.lockstep.statemachine.store.StateStore;
import dev.lockstep.statemachine.transfer.LocalSource;
import dev.lockstep.statemachine.transfer.SnapshotTransfer;
import dev.lockstep.wire.Batches;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import org.junit.jupiter.api.Assertions;

/**
 * A partition in a real store, with a list for its Raft log. An address is an index and a place.
 */
final class StoredPartition implements EntryStore, AutoCloseable {
  static final long EXPIRY_MS = 1000;
  private static final int FIRST_FETCHED = 1 << 30;

  /** A batch on its way to the log. Producer 0 is none. */
  record Sent(long producer, int epoch, long sequence, List<Record> records) {}

  private final Path root = MemoryTempDirs.create();
  private final List<ByteString> entries = new ArrayList<>();
  private final List<ByteString> fetched = new ArrayList<>();
  private final Map<Long, List<Verdict>> verdicts = new HashMap<>();
  private final BiFunction<Keyspace, EntryStore, PartitionLog> opener;
  private int generation;
  private int firstReadable;
  private StateStore store;
  private PartitionLog log;

  StoredPartition() throws IOException {
    this(PartitionLog::new);
  }

  StoredPartition(BiFunction<Keyspace, EntryStore, PartitionLog> opener) throws IOException {
    this.opener = opener;
    store = open();
    log = opener.apply(store.keyspace(1), this);
  }

  PartitionLog log() {
    return log;
  }

  LogReader reader() {
    return log.reader(Isolation.ISOLATION_COMMITTED);
  }

  List<Verdict> append(long timeMs, List<Sent> batches) {
    Command.Builder command = Command.newBuilder().setTimeMs(timeMs);
    var payloads = new ArrayList<ByteString>();
    for (Sent sent : batches) {
      ByteString payload =
          RecordList.newBuilder().addAllRecords(sent.records()).build().toByteString();
      payloads.add(payload);
      command.addOperations(
          Operation.newBuilder()
              .setPayloadBytes(payload.size())
              .setAppend(describe(sent, payload)));
    }
    return apply(Commands.encode(command.build(), payloads));
  }

  private static Append.Builder describe(Sent sent, ByteString payload) {
    Append.Builder append =
        Append.newBuilder()
            .setProducerExpiryMs(EXPIRY_MS)
            .setBatch(
                BatchHeader.newBuilder()
                    .setRecordCount(sent.records().size())
                    .setUncompressedBytes(payload.size())
                    .setCrc32C(Batches.checksum(payload))
                    .setMaxTimestampMs(
                        sent.records().stream()
                            .mapToLong(Record::getTimestampMs)
                            .max()
                            .orElseThrow())
                    .setTakesAppendTime(!sent.records().stream().allMatch(Record::hasTimestampMs)));
    if (sent.producer() != 0) {
      append.setProducer(
          ProducerSequence.newBuilder()
              .setProducerId(sent.producer())
              .setEpoch(sent.epoch())
              .setSequence(sent.sequence()));
    }
    return append;
  }

  List<Verdict> apply(ByteString entry) {
    entries.add(entry);
    long index = entries.size();
    verdicts.put(index, applyStored(index));
    return verdicts.get(index);
  }

  private List<Verdict> applyStored(long index) {
    return log.apply(1, index, new Payload(entries.get((int) index - 1), index << 32));
  }

  void flush() {
    store.flush();
  }

  /** Loses what was not flushed, and replays it. Every verdict must come out as before. */
  void crash() {
    store.close();
    store = open();
    log = opener.apply(store.keyspace(1), this);
    for (long index = log.progress().getIndex() + 1; index <= entries.size(); index++) {
      assertThat(applyStored(index)).as("entry %s, replayed", index).isEqualTo(verdicts.get(index));
    }
  }

  /** Goes on from a snapshot in another store, which has none of the entries so far. */
  void moveBySnapshot() {
    generation++;
    StateStore target = open();
    target.keyspace(1);
    var transfer =
        new SnapshotTransfer(
            target, 1, this, Optional.of(this::storeFetched), Runnable::run, /* repair= */ false);
    try (var source = new LocalSource(store.keyspace(1), this, Assertions::fail)) {
      transfer.stage(source);
    }
    transfer.install();
    target.flush();
    store.close();
    store = target;
    firstReadable = entries.size() + 1;
    log = opener.apply(store.keyspace(1), this);
  }

  private CompletableFuture<Long> storeFetched(ByteString payload) {
    fetched.add(payload);
    return CompletableFuture.completedFuture((long) (FIRST_FETCHED + fetched.size() - 1) << 32);
  }

  private StateStore open() {
    return StateStore.open(root.resolve("state-" + generation), "test", 16 << 20, failure -> {});
  }

  @Override
  public ByteString read(long address, int length) {
    int index = (int) (address >>> 32);
    if (index >= FIRST_FETCHED) {
      return fetched.get(index - FIRST_FETCHED);
    }
    assertThat(index).as("the entry referred to").isGreaterThanOrEqualTo(firstReadable);
    return entries.get(index - 1).substring((int) address, (int) address + length);
  }

  @Override
  public int segmentOf(long address) {
    return (int) (address >>> 32) / 4;
  }

  @Override
  public Pin pin() {
    return () -> {};
  }

  @Override
  public void close() throws IOException {
    store.close();
    MoreFiles.deleteRecursively(root, RecursiveDeleteOption.ALLOW_INSECURE);
  }
}

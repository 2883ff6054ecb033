package dev.lockstep.statemachine.simulation;

import com.google.protobuf.ByteString;
import dev.lockstep.statemachine.replica.EntryStore;
import dev.lockstep.statemachine.transfer.PayloadStore;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** One member's journal, over the shared log. An address is an index and a place in that entry. */
final class MemoryJournal implements EntryStore, PayloadStore {
  static final int ENTRIES_PER_SEGMENT = 8;

  /** Fetched batches are numbered from here on, in segments of their own. */
  private static final int FIRST_FETCHED = 1 << 20;

  private final List<Entry> entries;
  private final List<ByteString> fetched = new ArrayList<>();
  private final BitSet reclaimed = new BitSet();
  private Runnable onPin = () -> {};

  MemoryJournal(List<Entry> entries) {
    this.entries = entries;
  }

  static long addressOf(long index) {
    return index << 32;
  }

  void reclaim(int segment) {
    reclaimed.set(segment);
  }

  /** The segments that are full of fetched batches. */
  IntStream fetchedSegments() {
    return IntStream.range(
        FIRST_FETCHED / ENTRIES_PER_SEGMENT,
        (FIRST_FETCHED + fetched.size()) / ENTRIES_PER_SEGMENT);
  }

  @Override
  public CompletableFuture<Long> store(ByteString payload) {
    fetched.add(payload);
    return CompletableFuture.completedFuture(addressOf(FIRST_FETCHED + fetched.size() - 1L));
  }

  /** Every view of a log takes a pin, so this is a way into the middle of any longer work. */
  void onPin(Runnable action) {
    onPin = action;
  }

  @Override
  public ByteString read(long address, int length) {
    Invariant.REFERENCES_ARE_ACCOUNTED_FOR.check(
        !reclaimed.get(segmentOf(address)), "segment %s is gone", segmentOf(address));
    int index = (int) (address >>> 32);
    if (index >= FIRST_FETCHED) {
      return fetched.get(index - FIRST_FETCHED);
    }
    var entry = (Entry.Work) entries.get(index - 1);
    return entry.command().substring((int) address, (int) address + length);
  }

  @Override
  public int segmentOf(long address) {
    return (int) (address >>> 32) / ENTRIES_PER_SEGMENT;
  }

  @Override
  public Pin pin() {
    onPin.run();
    return () -> {};
  }
}

package dev.lockstep.statemachine.simulation;

import com.google.protobuf.ByteString;
import dev.lockstep.statemachine.replica.EntryStore;
import java.util.BitSet;
import java.util.List;

/** One member's journal, over the shared log. An address is an index and a place in that entry. */
final class MemoryJournal implements EntryStore {
  static final int ENTRIES_PER_SEGMENT = 8;

  private final List<Entry> entries;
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

  /** Every view of a log takes a pin, so this is a way into the middle of any longer work. */
  void onPin(Runnable action) {
    onPin = action;
  }

  @Override
  public ByteString read(long address, int length) {
    Invariant.REFERENCES_ARE_ACCOUNTED_FOR.check(
        !reclaimed.get(segmentOf(address)), "segment %s is gone", segmentOf(address));
    var entry = (Entry.Work) entries.get((int) (address >>> 32) - 1);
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

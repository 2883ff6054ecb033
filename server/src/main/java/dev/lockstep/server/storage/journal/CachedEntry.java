package dev.lockstep.server.storage.journal;

import com.google.protobuf.ByteString;
import dev.lockstep.internal.peer.Entry;
import org.jspecify.annotations.Nullable;

/** One Raft entry in memory. Its group's lock guards it; data or location is always set. */
final class CachedEntry {
  final long term;
  final boolean configuration;
  final int length;

  /** A configuration's stays. A command's stays until it is applied, if the budget allows. */
  @Nullable ByteString data;

  /** Known once the entry is durable. */
  @Nullable Location location;

  /** The data was found damaged when the entry was carried forward, and was left behind. */
  boolean unreadable;

  private CachedEntry(Entry entry, @Nullable ByteString data, @Nullable Location location) {
    this.term = entry.getTerm();
    this.configuration = entry.getConfiguration();
    this.length = entry.getData().size();
    this.data = data;
    this.location = location;
  }

  static CachedEntry appended(Entry entry) {
    return new CachedEntry(entry, entry.getData(), null);
  }

  static CachedEntry recovered(Entry entry, Location location) {
    return new CachedEntry(entry, entry.getConfiguration() ? entry.getData() : null, location);
  }

  static CachedEntry withoutData(long term, Location location) {
    CachedEntry cached = recovered(Entry.newBuilder().setTerm(term).build(), location);
    cached.unreadable = true;
    return cached;
  }

  Entry with(ByteString bytes) {
    return Entry.newBuilder().setTerm(term).setConfiguration(configuration).setData(bytes).build();
  }

  boolean liesBefore(int segment) {
    return location != null && Location.segmentOf(location.address()) < segment;
  }
}

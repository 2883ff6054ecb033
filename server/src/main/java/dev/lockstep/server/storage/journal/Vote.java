package dev.lockstep.server.storage.journal;

/** A replica's current term, and the member that it voted for in it; empty if none. */
public record Vote(long term, String candidate) {
  static final Vote NONE = new Vote(0, "");
}

package dev.lockstep.client.telemetry;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The values of one tag: the first few names stand for themselves, and the rest share one. */
final class BoundedNames {
  /** No topic can have this name. */
  static final String OTHER = "(other)";

  private final int limit;
  private final Set<String> known = ConcurrentHashMap.newKeySet();

  BoundedNames(int limit) {
    this.limit = limit;
  }

  String tagFor(String name) {
    return known.contains(name) || (known.size() < limit && admit(name)) ? name : OTHER;
  }

  private synchronized boolean admit(String name) {
    if (known.size() < limit) {
      known.add(name);
    }
    return known.contains(name);
  }
}

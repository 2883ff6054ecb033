package dev.lockstep.statemachine.simulation;

import com.google.errorprone.annotations.FormatMethod;

/** The invariants, by the names under which their breaches are reported. */
enum Promise {
  EQUAL_INDEX_MEANS_EQUAL_CONTENT,
  DIGESTS_MATCH_WHAT_IS_STORED,
  LATEST_VALUE_SURVIVES,
  NO_KEY_RETURNS,
  NOTHING_PASSES_THE_GATE_EARLY,
  ACKNOWLEDGED_ROUNDS_RUN,
  CONDITIONS_ARE_JUDGED_RIGHT,
  READER_IS_RIGHT_OR_TOLD,
  FRESH_READER_IS_SERVED,
  TOMBSTONES_STAY_THEIR_TIME,
  GARBAGE_GOES_IN_THE_END,
  RETENTION_KEEPS_ITS_BOUNDS,
  REFERENCES_ARE_ACCOUNTED_FOR;

  @FormatMethod
  void check(boolean kept, String breach, Object... values) {
    if (!kept) {
      throw new AssertionError(this + ": " + breach.formatted(values));
    }
  }

  void checkEqual(Object actual, Object expected, String what) {
    check(actual.equals(expected), "%s is %s, not %s", what, actual, expected);
  }
}

package dev.lockstep.statemachine.simulation;

import com.google.errorprone.annotations.FormatMethod;

/** The invariants, by the names under which their violations are reported. */
enum Invariant {
  EQUAL_INDEX_MEANS_EQUAL_CONTENT,
  DIGESTS_MATCH_WHAT_IS_STORED,
  LATEST_VALUE_SURVIVES,
  NO_KEY_RETURNS,
  NOTHING_PASSES_THE_GATE_EARLY,
  ACKNOWLEDGED_ROUNDS_RUN,
  CONDITIONS_ARE_EVALUATED_CORRECTLY,
  READER_IS_CORRECT_OR_MUST_RESYNC,
  FRESH_READER_IS_SERVED,
  TOMBSTONES_ARE_RETAINED,
  GARBAGE_IS_EVENTUALLY_REMOVED,
  RETENTION_KEEPS_ITS_BOUNDS,
  REFERENCES_ARE_ACCOUNTED_FOR;

  @FormatMethod
  void check(boolean kept, String violation, Object... values) {
    if (!kept) {
      throw new AssertionError(this + ": " + violation.formatted(values));
    }
  }

  void checkEqual(Object actual, Object expected, String what) {
    check(actual.equals(expected), "%s is %s, not %s", what, actual, expected);
  }
}

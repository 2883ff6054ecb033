package dev.lockstep.server.consensus.ratis;

/** When a replica is to be reviewed again, unless something happens to it before. */
record NextReview(long delayNanos) {
  static final NextReview IDLE = new NextReview(Long.MAX_VALUE);
  static final NextReview NEXT_TICK = new NextReview(0);

  /** After an election, for which it is due. */
  static final NextReview ELECTION = new NextReview(-1);

  static NextReview at(long nanos, long now) {
    return new NextReview(Math.max(0, nanos - now));
  }

  NextReview orSooner(NextReview other) {
    return delayNanos <= other.delayNanos ? this : other;
  }
}

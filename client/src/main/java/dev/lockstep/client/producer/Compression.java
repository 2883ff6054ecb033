package dev.lockstep.client.producer;

/** How a producer packs its batches. A batch that would not shrink is sent as it is. */
public enum Compression {
  NONE,
  /** Fast. */
  LZ4,
  /** Small. */
  ZSTD
}

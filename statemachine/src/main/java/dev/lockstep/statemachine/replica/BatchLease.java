package dev.lockstep.statemachine.replica;

import com.google.protobuf.ByteString;
import java.nio.ByteBuffer;

/** Decides how long a reader may look at bytes that belong to a cache. */
@FunctionalInterface
public interface BatchLease {
  /** For a reader that cannot tell when it is done: it gets copies on the heap. */
  BatchLease COPYING =
      (bytes, release) -> {
        try {
          return ByteString.copyFrom(bytes);
        } finally {
          release.run();
        }
      };

  /** The bytes stay as they are until {@code release} is run, which must happen once. */
  ByteString borrow(ByteBuffer bytes, Runnable release);
}

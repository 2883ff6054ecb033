package dev.lockstep.server.broker;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.lockstep.statemachine.replica.BatchLease;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Keeps the batches of one answer in the read cache, so that they are sent from there. Close it
 * only once nothing will look at their bytes again. It can then serve the next answer.
 */
final class AnswerLease implements BatchLease, AutoCloseable {
  private final List<Runnable> releases = new ArrayList<>();

  @Override
  public synchronized ByteString borrow(ByteBuffer bytes, Runnable release) {
    releases.add(release);
    return UnsafeByteOperations.unsafeWrap(bytes);
  }

  @Override
  public synchronized void close() {
    releases.forEach(Runnable::run);
    releases.clear();
  }
}

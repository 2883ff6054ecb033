package dev.lockstep.server.listener.grpc.admission;

import dev.lockstep.server.runtime.concurrent.ByteBudget;
import dev.lockstep.wire.Limits;

/**
 * What a caller may still send on a stream that is paused. gRPC buffers it off the heap and tells
 * nobody, so the whole window is charged for as long as the service asks for no message, or waits
 * for a thread.
 */
final class FlowControlWindow {
  static final int BYTES = Limits.MAX_GRPC_MESSAGE_BYTES;

  private final ByteBudget memory;
  private long wantedMessages;
  private boolean charged;
  private boolean closed;

  FlowControlWindow(ByteBudget memory) {
    this.memory = memory;
  }

  synchronized void asked(int messages) {
    wantedMessages += messages;
    release();
  }

  synchronized void received() {
    wantedMessages--;
  }

  /** Returns false if the stream is paused and there is no room for that. */
  synchronized boolean chargeIfPaused() {
    return wantedMessages > 0 || charge();
  }

  /** The stream has got a thread, and goes on if the service has asked for a message. */
  synchronized void resumed() {
    if (wantedMessages > 0) {
      release();
    }
  }

  /** Returns false if there is no room. */
  synchronized boolean charge() {
    if (closed || charged) {
      return true;
    }
    charged = memory.hasRoom();
    if (charged) {
      memory.charge(BYTES);
    }
    return charged;
  }

  /** The caller can send no more. */
  synchronized void close() {
    closed = true;
    release();
  }

  private void release() {
    if (charged) {
      charged = false;
      memory.release(BYTES);
    }
  }
}

package dev.lockstep.server.broker;

import com.google.protobuf.Message;
import dev.lockstep.api.v1.NodeAddress;
import dev.lockstep.server.security.Session;
import dev.lockstep.wire.ApiException;
import java.util.concurrent.CompletableFuture;

/**
 * A listener's way to pass one call on to the node that can serve it. The broker decides whether
 * and where, after it has authorized the call and charged the caller's quota.
 */
public interface Relay<R> {
  /** Fails with that node's {@link ApiException}, or with a {@link NoAnswerException}. */
  CompletableFuture<R> to(Target target);

  default boolean isEnabled() {
    return true;
  }

  /** With this, a call that belongs at another node is refused with {@code NOT_LEADER}. */
  static <R> Relay<R> none() {
    return new Relay<>() {
      @Override
      public CompletableFuture<R> to(Target target) {
        throw new IllegalStateException("The call cannot be forwarded");
      }

      @Override
      public boolean isEnabled() {
        return false;
      }
    };
  }

  /**
   * Makes the relay for any request of the native API, so that a listener of another protocol can
   * pass its calls on.
   */
  interface Factory {
    <R> Relay<R> of(Session session, Message request);
  }

  /**
   * A member that is up, and the partition that the broker has chosen for the call.
   *
   * @param topicId empty if the call is for the controller
   */
  record Target(String member, NodeAddress node, String topicId, int partition) {}

  /** The call was passed on and no answer came, so a write may have happened. */
  final class NoAnswerException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final String node;

    public NoAnswerException(String node, String cause) {
      super(cause, null, false, false);
      this.node = node;
    }

    String node() {
      return node;
    }
  }
}

package dev.lockstep.client.producer;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.google.common.primitives.Longs;
import java.util.LinkedHashSet;
import java.util.Set;

/**
 * The messages of a stream that are on their way. One that is far slower than the others, perhaps
 * for a stalled partition, stops counting, so that it does not delay the rest.
 */
final class RecentMessages {
  private static final long MIN_AGE_LIMIT_NANOS = MILLISECONDS.toNanos(20);
  private static final long MAX_AGE_LIMIT_NANOS = MILLISECONDS.toNanos(250);

  /** One message, until each of its items has a result. */
  static final class Message {
    final long sentNanos;

    private int unanswered;

    private Message(long sentNanos, int items) {
      this.sentNanos = sentNanos;
      this.unanswered = items;
    }
  }

  private final Set<Message> messages = new LinkedHashSet<>();

  private long smoothedRoundTripNanos;

  Message sent(int items, long now) {
    var message = new Message(now, items);
    messages.add(message);

    return message;
  }

  void itemAnswered(Message message, long now) {
    if (--message.unanswered == 0) {
      long roundTrip = Math.min(now - message.sentNanos, MAX_AGE_LIMIT_NANOS);
      smoothedRoundTripNanos += (roundTrip - smoothedRoundTripNanos) / 8;
      messages.remove(message);
    }
  }

  int count(long now) {
    forgetOld(now);
    return messages.size();
  }

  private void forgetOld(long now) {
    long limit =
        Longs.constrainToRange(
            3 * smoothedRoundTripNanos, MIN_AGE_LIMIT_NANOS, MAX_AGE_LIMIT_NANOS);
    while (!messages.isEmpty() && now - messages.iterator().next().sentNanos > limit) {
      messages.remove(messages.iterator().next());
    }
  }
}

package dev.lockstep.client.consumer;

import java.util.ArrayDeque;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * The messages that have left the inbox and are not yet read: the current one, and those of paused
 * streams. Each stream's flow control bounds them.
 */
final class UnreadMessages {
  private final ConsumeStreams streams;
  private final Map<ConsumeStream, Queue<MessageReader>> byStream = new LinkedHashMap<>();

  UnreadMessages(ConsumeStreams streams) {
    this.streams = streams;
  }

  void add(ConsumeStream.Received received) {
    var message = new MessageReader(streams, received.stream(), received.message());
    if (!message.isDone()) {
      byStream.computeIfAbsent(received.stream(), absent -> new ArrayDeque<>()).add(message);
    }
  }

  /** The oldest of a stream that is not paused. */
  @Nullable MessageReader next() {
    Iterator<Map.Entry<ConsumeStream, Queue<MessageReader>>> entries =
        byStream.entrySet().iterator();
    while (entries.hasNext()) {
      Map.Entry<ConsumeStream, Queue<MessageReader>> entry = entries.next();
      Queue<MessageReader> messages = entry.getValue();
      while (!messages.isEmpty() && messages.element().isDone()) {
        messages.remove();
      }
      if (messages.isEmpty()) {
        entries.remove();
      } else if (!entry.getKey().isPaused()) {
        return messages.element();
      }
    }
    return null;
  }

  /** The same, taking in what has arrived meanwhile. It never waits. */
  @Nullable MessageReader nextArrived() {
    while (true) {
      MessageReader message = next();
      ConsumeStream.Received received = message == null ? streams.nextReceived() : null;
      if (received == null) {
        return message;
      }
      add(received);
    }
  }
}

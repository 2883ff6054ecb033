package dev.lockstep.lab.explore.cluster;

import dev.lockstep.lab.explore.event.Event;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Puts the events of one cluster in one order. Its monitor guards the cluster's disks and links, so
 * a fault that the listener injects falls exactly at the event.
 */
public final class EventSequencer {
  private final Consumer<Event> listener;
  private final Map<String, String> members = new HashMap<>();

  /** The listener runs on the thread of the node, which waits for it. It must not throw. */
  public EventSequencer(Consumer<Event> listener) {
    this.listener = listener;
  }

  synchronized void publish(Event event) {
    listener.accept(event);
  }

  /** A node gives its id in its first handshake, before it has any replica. */
  synchronized void identify(String node, String member) {
    members.put(node, member);
  }

  synchronized String memberOf(String node) {
    return members.getOrDefault(node, node + "@");
  }
}

package dev.lockstep.lab.explore.schedule;

import java.util.List;
import java.util.Optional;

/**
 * An event, in words that are the same in every run: "n2 syncs orders/0 configuration". Its second
 * occurrence ends in "#2". The first word is the node that acts.
 *
 * @param peer the node that a message is for
 * @param running the nodes that were running when it was seen
 */
public record Step(String name, Optional<String> peer, List<String> running) {
  String actor() {
    return name.substring(0, name.indexOf(' '));
  }
}

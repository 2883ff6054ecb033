package dev.lockstep.lab.explore.schedule;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.operation.Operation;
import dev.lockstep.lab.support.Labels;
import dev.lockstep.wire.UserText;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * An operation and what goes wrong in it. Its text runs it again: "move; crash n2 at n2 syncs
 * orders/0 joint-configuration; split n1,n3".
 *
 * @param injections in order; each step is counted from the fault before it
 * @param side after the last fault, these nodes are split from the others; none if there is no
 *     split
 */
public record Schedule(Operation operation, List<Injection> injections, List<String> side) {
  private static final String AT = " at ";
  private static final String SPLIT = "split ";

  /** A fault, and the name of the step that sets it off. */
  public record Injection(Fault fault, String step) {
    @Override
    public String toString() {
      return fault + AT + step;
    }
  }

  public static Schedule clean(Operation operation) {
    return new Schedule(operation, List.of(), List.of());
  }

  /** Throws {@link IllegalArgumentException}, worded for the user, if it is none. */
  public static Schedule parse(String text) {
    List<String> parts = Splitter.on(';').trimResults().splitToList(text);
    Schedule schedule = clean(Labels.parse(Operation.values(), parts.get(0)));
    for (String part : parts.subList(1, parts.size())) {
      schedule = schedule.followedBy(part);
    }
    return schedule;
  }

  private Schedule followedBy(String part) {
    List<String> halves = Splitter.on(AT).limit(2).splitToList(part);
    if (side.isEmpty() && halves.size() == 2) {
      boolean cancels = operation.isCancelled() && halves.get(0).equals(Fault.CANCEL.toString());
      return then(
          new Injection(cancels ? Fault.CANCEL : Fault.parse(halves.get(0)), halves.get(1)));
    }
    if (side.isEmpty() && !injections.isEmpty() && part.startsWith(SPLIT)) {
      List<String> nodes =
          Splitter.on(',').trimResults().splitToList(part.substring(SPLIT.length()));
      if (InProcessCluster.NODES.containsAll(nodes)) {
        return withSide(nodes);
      }
    }
    throw new IllegalArgumentException(
        UserText.quote(part)
            + " is neither FAULT at STEP, nor a last part like split n1,n3 after a fault");
  }

  public Schedule then(Injection next) {
    return new Schedule(
        operation, Stream.concat(injections.stream(), Stream.of(next)).toList(), side);
  }

  public Schedule withSide(List<String> nodes) {
    return new Schedule(operation, injections, nodes);
  }

  /** Each has one part less. */
  public List<Schedule> simplifications() {
    var simpler = new ArrayList<Schedule>();
    for (int i = injections.size() - 1; i >= 0; i--) {
      var rest = new ArrayList<>(injections);
      rest.remove(i);
      simpler.add(
          rest.isEmpty() ? clean(operation) : new Schedule(operation, List.copyOf(rest), side));
    }
    if (!side.isEmpty()) {
      simpler.add(withSide(List.of()));
    }
    return simpler;
  }

  @Override
  public String toString() {
    var parts = new ArrayList<Object>(List.of(operation));
    parts.addAll(injections);
    if (!side.isEmpty()) {
      parts.add(SPLIT + String.join(",", side));
    }
    return parts.stream().map(Object::toString).collect(joining("; "));
  }
}

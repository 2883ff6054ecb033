package dev.lockstep.lab.explore.schedule;

import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.support.Labels;
import dev.lockstep.wire.UserText;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What goes wrong at a step: "crash n2", "power-cut all", "cut n1>n2", "cut all>n3" or "election".
 *
 * @param node the one that fails, or whose frames are lost
 * @param to for a cut, the node that they do not reach
 */
public record Fault(Effect effect, String node, String to) {
  public static final String ALL = "all";

  /** Only for an operation that is meant to be cancelled. */
  static final Fault CANCEL = new Fault(Effect.CANCEL, ALL, "");

  /** The ways to fail. */
  public enum Effect {
    /** The process dies. */
    CRASH,
    /** It also loses what it has not synced. */
    POWER_CUT,
    /** A link loses everything in one direction. */
    CUT,
    /** Every link is down until every leader has stepped down. */
    ELECTION,
    /** An operator cancels the operation. */
    CANCEL;

    @Override
    public String toString() {
      return Labels.of(this);
    }
  }

  /** Each fault that can take effect among these nodes. */
  static List<Fault> among(List<String> nodes) {
    var faults = new ArrayList<Fault>();
    // With one node, "all" is that node again, and there is no link.
    List<String> targets =
        nodes.size() > 1 ? Stream.concat(nodes.stream(), Stream.of(ALL)).toList() : nodes;
    for (String node : targets) {
      faults.add(new Fault(Effect.CRASH, node, ""));
      faults.add(new Fault(Effect.POWER_CUT, node, ""));
      for (String to : targets) {
        // Between two nodes, "all" is the other one.
        if (!to.equals(node) && (nodes.size() > 2 || !(node.equals(ALL) || to.equals(ALL)))) {
          faults.add(new Fault(Effect.CUT, node, to));
        }
      }
    }
    if (nodes.size() > 1) {
      faults.add(new Fault(Effect.ELECTION, ALL, ""));
    }
    return faults;
  }

  static Fault parse(String text) {
    for (Fault fault : among(InProcessCluster.NODES)) {
      if (fault.toString().equals(text)) {
        return fault;
      }
    }
    throw new IllegalArgumentException(
        UserText.quote(text)
            + " is not a fault like crash n2, power-cut all, cut n1>n2 or election");
  }

  public boolean hits(String candidate) {
    return matches(node, candidate);
  }

  public boolean blocks(String sender, String receiver) {
    return hits(sender) && (effect == Effect.ELECTION || matches(to, receiver));
  }

  /** Whether it interrupts the step itself, and not only what goes on beside it. */
  boolean interrupts(Step step) {
    if (effect != Effect.CUT) {
      return hits(step.actor()) || step.peer().filter(this::hits).isPresent();
    }
    Set<String> ends = Set.of(node, to);
    return ends.contains(step.actor()) && ends.contains(step.peer().orElse(ALL));
  }

  private static boolean matches(String target, String candidate) {
    return target.equals(ALL) || target.equals(candidate);
  }

  @Override
  public String toString() {
    return switch (effect) {
      case CRASH, POWER_CUT -> effect + " " + node;
      case CUT -> effect + " " + node + ">" + to;
      case ELECTION, CANCEL -> effect.toString();
    };
  }
}

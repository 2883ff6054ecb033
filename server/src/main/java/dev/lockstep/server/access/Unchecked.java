package dev.lockstep.server.access;

import dev.lockstep.api.v1.ResourceKind;
import dev.lockstep.api.v1.Right;
import dev.lockstep.statemachine.access.Ownership;
import java.util.OptionalInt;

/** A caller that no rule applies to: a node, or anyone at all on a node without TLS. */
record Unchecked(String name, OptionalInt number) implements Caller {
  /** No other caller's name has brackets. */
  static final Unchecked NODE = new Unchecked("(node)", OptionalInt.of(Ownership.NODES));

  @Override
  public boolean may(Right right, ResourceKind kind, String resource) {
    return true;
  }

  @Override
  public boolean mayAnywhere(Right right, ResourceKind kind) {
    return true;
  }

  @Override
  public void requireStanding() {}
}

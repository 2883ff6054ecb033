package dev.lockstep.server.security;

import dev.lockstep.api.v1.ResourceKind;
import dev.lockstep.api.v1.Right;
import dev.lockstep.statemachine.access.ProducerIdOwner;
import java.util.OptionalInt;

/** A caller that no rule applies to: a node, or anyone at all on a node without TLS. */
record UnrestrictedCaller(String name, OptionalInt number) implements Caller {
  /** No other caller's name has brackets. */
  static final UnrestrictedCaller NODE =
      new UnrestrictedCaller("(node)", OptionalInt.of(ProducerIdOwner.NODES));

  @Override
  public boolean may(Right right, ResourceKind kind, String resource) {
    return true;
  }

  @Override
  public boolean mayAnywhere(Right right, ResourceKind kind) {
    return true;
  }

  @Override
  public void requireAnyRule() {}
}

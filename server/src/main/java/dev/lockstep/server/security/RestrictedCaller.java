package dev.lockstep.server.security;

import static dev.lockstep.api.v1.Reason.REASON_UNAUTHENTICATED;

import dev.lockstep.api.v1.ResourceKind;
import dev.lockstep.api.v1.Right;
import dev.lockstep.api.v1.Rule;
import dev.lockstep.internal.state.CallerRecord;
import dev.lockstep.statemachine.access.AccessList;
import dev.lockstep.wire.ApiException;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * A caller that may do only what a rule allows.
 *
 * @param tokenId absent if it came with a certificate, or through another node
 */
record RestrictedCaller(String name, Optional<String> tokenId, Supplier<AccessList> access)
    implements Caller {
  @Override
  public boolean may(Right right, ResourceKind kind, String resource) {
    return rules().anyMatch(rule -> AccessRules.allows(rule, right, kind, resource));
  }

  @Override
  public boolean mayAnywhere(Right right, ResourceKind kind) {
    return rules().anyMatch(rule -> AccessRules.allows(rule, right, kind, rule.getName()));
  }

  @Override
  public OptionalInt number() {
    CallerRecord own = access.get().caller(name);
    // Removed a moment ago. The default number is that of the nodes.
    if (own.getRulesCount() == 0) {
      throw denied("has no rights");
    }
    return OptionalInt.of(own.getNumber());
  }

  @Override
  public void requireAnyRule() {
    if (tokenId.isPresent() && !access.get().tokens().containsKey(tokenId.get())) {
      throw new ApiException(REASON_UNAUTHENTICATED, "The token has been revoked.");
    }
    if (rules().findAny().isEmpty()) {
      throw denied("has no rights");
    }
  }

  private Stream<Rule> rules() {
    return access.get().caller(name).getRulesList().stream();
  }
}

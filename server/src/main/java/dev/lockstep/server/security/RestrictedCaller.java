package dev.lockstep.server.security;

import dev.lockstep.api.v1.ResourceKind;
import dev.lockstep.api.v1.Right;
import dev.lockstep.api.v1.Rule;
import dev.lockstep.internal.state.CallerRecord;
import dev.lockstep.statemachine.access.AccessList;
import java.time.Instant;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** A caller that may do only what a rule allows. */
record RestrictedCaller(String name, Credential credential, Supplier<AccessList> access)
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
  public void requireValidToken() {
    credential.check();
  }

  @Override
  public Optional<Instant> expiry() {
    return credential.expiry();
  }

  @Override
  public void requireAnyRule() {
    credential.check();
    if (rules().findAny().isEmpty()) {
      throw denied("has no rights");
    }
  }

  private Stream<Rule> rules() {
    return access.get().caller(name).getRulesList().stream();
  }
}

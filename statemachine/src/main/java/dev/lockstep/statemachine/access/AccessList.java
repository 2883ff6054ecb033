package dev.lockstep.statemachine.access;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.ImmutableSortedMap;
import dev.lockstep.internal.state.CallerRecord;
import dev.lockstep.internal.state.TokenRecord;
import java.util.SortedMap;

/**
 * An immutable view of the callers, with their ACLs and tokens.
 *
 * @param callers by name
 * @param tokens by id
 */
public record AccessList(
    ImmutableSortedMap<String, CallerRecord> callers, ImmutableMap<String, Token> tokens) {

  public record Token(String caller, TokenRecord stored) {}

  static AccessList of(SortedMap<String, CallerRecord> callers) {
    ImmutableMap.Builder<String, Token> tokens = ImmutableMap.builder();
    for (CallerRecord caller : callers.values()) {
      for (TokenRecord token : caller.getTokensList()) {
        tokens.put(token.getId(), new Token(caller.getName(), token));
      }
    }
    return new AccessList(ImmutableSortedMap.copyOfSorted(callers), tokens.buildKeepingLast());
  }

  /** An unknown caller has no rules. */
  public CallerRecord caller(String name) {
    CallerRecord known = callers.get(name);
    return known != null ? known : CallerRecord.getDefaultInstance();
  }
}

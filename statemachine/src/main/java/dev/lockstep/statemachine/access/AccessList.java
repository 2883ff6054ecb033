package dev.lockstep.statemachine.access;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.ImmutableSortedMap;
import dev.lockstep.api.v1.RateQuota;
import dev.lockstep.internal.state.CallerRecord;
import dev.lockstep.internal.state.TokenRecord;
import java.util.List;
import java.util.SortedMap;

/**
 * An immutable view of the callers, with their ACLs, tokens and quotas.
 *
 * @param callers by name
 * @param tokens by id
 * @param quotas of only the callers that have any, since every write and read looks here
 */
public record AccessList(
    ImmutableSortedMap<String, CallerRecord> callers,
    ImmutableMap<String, Token> tokens,
    ImmutableMap<String, List<RateQuota>> quotas) {

  public record Token(String caller, TokenRecord stored) {}

  static AccessList of(SortedMap<String, CallerRecord> callers) {
    ImmutableMap.Builder<String, Token> tokens = ImmutableMap.builder();
    ImmutableMap.Builder<String, List<RateQuota>> quotas = ImmutableMap.builder();
    for (CallerRecord caller : callers.values()) {
      if (caller.getQuotasCount() > 0) {
        quotas.put(caller.getName(), caller.getQuotasList());
      }
      for (TokenRecord token : caller.getTokensList()) {
        tokens.put(token.getId(), new Token(caller.getName(), token));
      }
    }
    return new AccessList(
        ImmutableSortedMap.copyOfSorted(callers), tokens.buildKeepingLast(), quotas.buildOrThrow());
  }

  /** An unknown caller has no rules. */
  public CallerRecord caller(String name) {
    CallerRecord known = callers.get(name);
    return known != null ? known : CallerRecord.getDefaultInstance();
  }
}

package dev.lockstep.statemachine.access;

import dev.lockstep.internal.state.CallerRecord;
import dev.lockstep.internal.state.RotateToken;
import dev.lockstep.internal.state.TokenRecord;

/** When tokens expire. Every time here is that of a command. */
public final class TokenLifetimes {
  private TokenLifetimes() {}

  public static boolean hasExpired(TokenRecord token, long timeMs) {
    return token.getExpiresAtMs() != 0 && token.getExpiresAtMs() <= timeMs;
  }

  static TokenRecord issued(TokenRecord token, long timeMs) {
    return token.toBuilder()
        .setCreatedAtMs(timeMs)
        .setExpiresAtMs(token.getLifetimeMs() > 0 ? timeMs + token.getLifetimeMs() : 0)
        .build();
  }

  /** A rotation never prolongs the old token, so it is safe to repeat. */
  static CallerRecord.Builder rotated(
      CallerRecord caller, int index, RotateToken rotation, long timeMs) {
    TokenRecord old = caller.getTokens(index);
    long graceEndsMs = timeMs + rotation.getGraceMs();
    TokenRecord.Builder successor = rotation.getSuccessor().toBuilder();
    if (successor.getLifetimeMs() == 0) {
      successor.setLifetimeMs(old.getLifetimeMs());
    }
    return caller.toBuilder()
        .setTokens(
            index,
            hasExpired(old, graceEndsMs)
                ? old
                : old.toBuilder().setExpiresAtMs(graceEndsMs).build())
        .addTokens(issued(successor.build(), timeMs));
  }

  /** Without the tokens that had expired by then. */
  static CallerRecord pruned(CallerRecord caller, long timeMs) {
    if (caller.getTokensList().stream().noneMatch(token -> hasExpired(token, timeMs))) {
      return caller;
    }
    return caller.toBuilder()
        .clearTokens()
        .addAllTokens(
            caller.getTokensList().stream().filter(token -> !hasExpired(token, timeMs)).toList())
        .build();
  }
}

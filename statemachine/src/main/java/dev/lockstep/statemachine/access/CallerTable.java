package dev.lockstep.statemachine.access;

import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;
import static dev.lockstep.api.v1.Reason.REASON_UNKNOWN_CALLER;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Iterables;
import dev.lockstep.api.v1.RateQuota;
import dev.lockstep.api.v1.Rule;
import dev.lockstep.api.v1.Traffic;
import dev.lockstep.internal.state.CallerRecord;
import dev.lockstep.internal.state.ChangeAccess;
import dev.lockstep.internal.state.MetadataCounters;
import dev.lockstep.internal.state.RotateToken;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowBatch;
import dev.lockstep.statemachine.store.RowCursor;
import dev.lockstep.statemachine.store.StorageException;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.Limits;
import dev.lockstep.wire.UserText;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The callers' ACLs, tokens and quotas. A change is validated before any of it is made. */
public final class CallerTable {
  private static final char CALLER = 'n';

  /** While there is room, so that whoever still uses a token is told that it has expired. */
  private static final long EXPIRED_KEPT_MS = Duration.ofDays(7).toMillis();

  private final SortedMap<String, CallerRecord> callers = new TreeMap<>();
  private final MetadataCounters.Builder counters;
  private boolean changed;
  private volatile AccessList published;

  /** The counters must be stored after each {@link #change}. */
  public CallerTable(RowCursor rows, MetadataCounters.Builder counters) {
    this.counters = counters;
    rows.forEach(CALLER, CallerRecord.parser(), caller -> callers.put(caller.getName(), caller));
    published = AccessList.of(callers);
  }

  /** The same object until something changes. */
  public AccessList current() {
    return published;
  }

  /** Returns the caller as it is afterwards, or as it was before its removal. */
  public CallerRecord change(ChangeAccess change, long timeMs, RowBatch rows) {
    String name = change.getCaller();
    return switch (change.getKindCase()) {
      case ADD_RULE -> addRule(name, change.getAddRule(), timeMs, rows);
      case REMOVE_RULE -> removeRule(name, change.getRemoveRule(), rows);
      case ADD_TOKEN ->
          grow(
              knownOrNew(name).addTokens(TokenLifetimes.issued(change.getAddToken(), timeMs)),
              timeMs,
              rows);
      case ROTATE_TOKEN -> rotate(change.getRotateToken(), timeMs, rows);
      case SET_QUOTA -> setQuota(name, change.getSetQuota(), timeMs, rows);
      case REMOVE_QUOTA -> removeQuota(name, change.getRemoveQuota(), rows);
      case REVOKE_TOKEN -> revoke(change.getRevokeToken(), rows);
      case REMOVE_CALLER -> remove(name, rows);
      case KIND_NOT_SET ->
          throw new StorageException("A change of access is unknown here. Upgrade this node.");
    };
  }

  private CallerRecord addRule(String name, Rule rule, long timeMs, RowBatch rows) {
    CallerRecord.Builder caller = knownOrNew(name);
    if (caller.getRulesList().contains(rule)) {
      return caller.build();
    }
    if (caller.getRulesCount() >= Limits.MAX_RULES_PER_CALLER) {
      throw new ApiException(
          REASON_TOO_LARGE,
          "A caller has at most %s rules. Use a prefix for several names."
              .formatted(Limits.MAX_RULES_PER_CALLER));
    }
    return grow(caller.addRules(rule), timeMs, rows);
  }

  private CallerRecord removeRule(String name, Rule rule, RowBatch rows) {
    CallerRecord caller = known(name);
    int index = caller.getRulesList().indexOf(rule);
    if (index < 0) {
      throw unknown("Caller " + UserText.quote(name) + " has no such rule.");
    }
    return put(caller.toBuilder().removeRules(index).build(), rows);
  }

  private CallerRecord revoke(String id, RowBatch rows) {
    CallerRecord caller = ownerOf(id);
    return put(caller.toBuilder().removeTokens(indexOf(id, caller)).build(), rows);
  }

  private CallerRecord rotate(RotateToken rotation, long timeMs, RowBatch rows) {
    CallerRecord caller = ownerOf(rotation.getId());
    int index = indexOf(rotation.getId(), caller);
    return grow(TokenLifetimes.rotated(caller, index, rotation, timeMs), timeMs, rows);
  }

  private CallerRecord ownerOf(String id) {
    return callers.values().stream()
        .filter(caller -> indexOf(id, caller) >= 0)
        .findFirst()
        .orElseThrow(() -> unknown("No token has the id " + UserText.quote(id) + "."));
  }

  private static int indexOf(String id, CallerRecord caller) {
    return Iterables.indexOf(caller.getTokensList(), token -> token.getId().equals(id));
  }

  private CallerRecord setQuota(String name, RateQuota quota, long timeMs, RowBatch rows) {
    CallerRecord.Builder caller = knownOrNew(name);
    List<RateQuota> quotas =
        Stream.concat(quotasBut(quota.getTraffic(), caller.getQuotasList()), Stream.of(quota))
            .sorted(Comparator.comparing(RateQuota::getTrafficValue))
            .toList();
    return grow(caller.clearQuotas().addAllQuotas(quotas), timeMs, rows);
  }

  private CallerRecord removeQuota(String name, Traffic traffic, RowBatch rows) {
    CallerRecord caller = known(name);
    List<RateQuota> quotas = quotasBut(traffic, caller.getQuotasList()).toList();
    return put(caller.toBuilder().clearQuotas().addAllQuotas(quotas).build(), rows);
  }

  private static Stream<RateQuota> quotasBut(Traffic traffic, List<RateQuota> quotas) {
    return quotas.stream().filter(quota -> quota.getTraffic() != traffic);
  }

  private CallerRecord remove(String name, RowBatch rows) {
    CallerRecord caller = known(name);
    callers.remove(name);
    rows.delete(Keys.of(CALLER, name));
    changed = true;
    return caller;
  }

  private CallerRecord known(String name) {
    CallerRecord caller = callers.get(name);
    if (caller == null) {
      throw unknown("There is no caller " + UserText.quote(name) + ".");
    }
    return caller;
  }

  private CallerRecord.Builder knownOrNew(String name) {
    CallerRecord caller = callers.get(name);
    return caller != null
        ? caller.toBuilder()
        : CallerRecord.newBuilder().setName(name).setNumber(freeNumber());
  }

  /** The limit on bytes keeps the callers far fewer than the numbers. */
  private int freeNumber() {
    Set<Integer> taken = callers.values().stream().map(CallerRecord::getNumber).collect(toSet());
    int number = counters.getLastCallerNumber();
    do {
      number = number % ProducerIdOwner.MAX_NUMBER + 1;
    } while (taken.contains(number));
    return number;
  }

  /** Drops expired tokens too. None expires before level 3, so older commands apply as they did. */
  private CallerRecord grow(CallerRecord.Builder grown, long timeMs, RowBatch rows) {
    CallerRecord caller = grown.build();
    long longAgoMs = timeMs - EXPIRED_KEPT_MS;
    long pruneToMs = fits(caller, longAgoMs) ? longAgoMs : timeMs;
    if (!fits(caller, pruneToMs)) {
      throw new ApiException(
          REASON_TOO_LARGE,
          "The rules and tokens would take more than %s bytes. Remove some."
              .formatted(Limits.MAX_ACCESS_BYTES));
    }
    if (!callers.containsKey(caller.getName())) {
      counters.setLastCallerNumber(caller.getNumber());
    }
    for (CallerRecord other : List.copyOf(callers.values())) {
      CallerRecord pruned = TokenLifetimes.pruned(other, pruneToMs);
      if (pruned.getTokensCount() < other.getTokensCount()) {
        put(pruned, rows);
      }
    }
    return put(TokenLifetimes.pruned(caller, pruneToMs), rows);
  }

  private boolean fits(CallerRecord grown, long pruneToMs) {
    Stream<CallerRecord> others =
        callers.values().stream().filter(other -> !other.getName().equals(grown.getName()));
    return Stream.concat(others, Stream.of(grown))
            .mapToInt(caller -> TokenLifetimes.pruned(caller, pruneToMs).getSerializedSize())
            .sum()
        <= Limits.MAX_ACCESS_BYTES;
  }

  private CallerRecord put(CallerRecord caller, RowBatch rows) {
    callers.put(caller.getName(), caller);
    rows.put(Keys.of(CALLER, caller.getName()), caller);
    changed = true;
    return caller;
  }

  private static ApiException unknown(String what) {
    return new ApiException(
        REASON_UNKNOWN_CALLER, what + " List the callers to see what there is.");
  }

  public void publish() {
    if (changed) {
      changed = false;
      published = AccessList.of(callers);
    }
  }
}

package dev.lockstep.server.inspect;

import static java.util.Comparator.comparing;

import dev.lockstep.api.v1.Repair;
import dev.lockstep.internal.peer.Testimony;
import dev.lockstep.internal.state.Damage;
import dev.lockstep.internal.state.Snapshot;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Whose state is to be trusted, going by what the members of a group said. Only digests of the same
 * entry can be compared, so those who spoke of an earlier one than others count for nothing.
 */
public final class Tally {
  private final List<String> members;
  private final Map<String, Testimony> testimonies;

  /** From member to snapshot, for those that count. */
  private final Map<String, Snapshot> votes = new LinkedHashMap<>();

  public Tally(List<String> members, Map<String, Testimony> testimonies) {
    this.members = members;
    this.testimonies = Map.copyOf(testimonies);
    for (String member : members) {
      Testimony testimony = testimonies.get(member);
      // One that has lost a vote before must not tie the next, when a winner may be down.
      if (testimony != null && testimony.hasSnapshot() && !is(member, Damage.Kind.OUTVOTED)) {
        votes.put(member, testimony.getSnapshot());
      }
    }
    long latest = votes.values().stream().mapToLong(Snapshot::getIndex).max().orElse(0);
    votes.values().removeIf(snapshot -> snapshot.getIndex() < latest);
  }

  /**
   * A majority that agrees; or, failing that, all who voted if none of them was ever contradicted.
   * The undamaged come first.
   */
  public List<String> trusted() {
    List<String> agreeing = majority();
    if (agreeing.isEmpty()
        && isUnanimous()
        && votes.keySet().stream().noneMatch(member -> is(member, Damage.Kind.DISPUTED))) {
      agreeing = List.copyOf(votes.keySet());
    }
    return agreeing.stream().sorted(comparing(member -> damageOf(member).isPresent())).toList();
  }

  /** Those that differ from a majority or, if there is none, from each other. */
  List<String> dissenters() {
    List<String> majority = majority();
    return isUnanimous()
        ? List.of()
        : votes.keySet().stream().filter(member -> !majority.contains(member)).toList();
  }

  /** One whose digest is not this member's; of the majority, if there is one. */
  String opponentOf(String dissenter) {
    return Stream.concat(majority().stream(), votes.keySet().stream())
        .filter(other -> !voteOf(other).equals(voteOf(dissenter)))
        .findFirst()
        .orElseThrow();
  }

  List<String> majority() {
    return votes.values().stream()
        .distinct()
        .map(digest -> votes.keySet().stream().filter(m -> digest.equals(votes.get(m))).toList())
        .filter(agreeing -> 2 * agreeing.size() > members.size())
        .findFirst()
        .orElse(List.of());
  }

  public Optional<Snapshot> voteOf(String member) {
    return Optional.ofNullable(votes.get(member));
  }

  public boolean hasAnswered(String member) {
    return testimonies.containsKey(member);
  }

  public Optional<Damage> damageOf(String member) {
    return Optional.ofNullable(testimonies.get(member))
        .filter(Testimony::hasDamage)
        .map(Testimony::getDamage);
  }

  public Optional<Repair> lastRepairOf(String member) {
    return Optional.ofNullable(testimonies.get(member))
        .filter(Testimony::hasLastRepair)
        .map(Testimony::getLastRepair);
  }

  /** This tally, had the member said that it has the damage. Its vote goes if it was outvoted. */
  Tally with(String member, Damage damage) {
    var amended = new HashMap<>(testimonies);
    amended.computeIfPresent(member, (same, said) -> said.toBuilder().setDamage(damage).build());
    return new Tally(members, amended);
  }

  private boolean isUnanimous() {
    return votes.values().stream().distinct().count() <= 1;
  }

  private boolean is(String member, Damage.Kind kind) {
    return damageOf(member).filter(damage -> damage.getKind() == kind).isPresent();
  }
}

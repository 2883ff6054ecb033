package dev.lockstep.server.replica.verification;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toUnmodifiableSet;

import dev.lockstep.api.v1.Repair;
import dev.lockstep.internal.peer.Testimony;
import dev.lockstep.internal.state.Damage;
import dev.lockstep.internal.state.Snapshot;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Whose state is to be trusted, going by the digests of a group's members. Only digests of the same
 * entry can be compared, so those of an earlier entry than the latest do not count.
 */
public final class DigestVote {
  private final List<String> members;
  private final Map<String, Testimony> answers;
  private final Predicate<String> isGivenUp;

  /** From member to snapshot, for those that count. */
  private final Map<String, Snapshot> votes = new LinkedHashMap<>();

  /** The predicate names the members whose answer is no longer waited for. */
  public DigestVote(
      List<String> members, Map<String, Testimony> answers, Predicate<String> isGivenUp) {
    this.isGivenUp = isGivenUp;
    this.members = members;
    this.answers = Map.copyOf(answers);
    for (String member : members) {
      Testimony answer = answers.get(member);
      // One that has lost a vote before must not tie the next, when a winner may be down.
      if (answer != null && answer.hasSnapshot() && !is(member, Damage.Kind.OUTVOTED)) {
        votes.put(member, answer.getSnapshot());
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
  List<String> mismatched() {
    List<String> majority = majority();
    return isUnanimous()
        ? List.of()
        : votes.keySet().stream().filter(member -> !majority.contains(member)).toList();
  }

  /** One whose digest is not this member's; of the majority, if there is one. */
  String differingFrom(String member) {
    return Stream.concat(majority().stream(), votes.keySet().stream())
        .filter(other -> !voteOf(other).equals(voteOf(member)))
        .findFirst()
        .orElseThrow();
  }

  private List<String> majority() {
    return votes.keySet().stream()
        .map(this::agreeingWith)
        .filter(agreeing -> 2 * agreeing.size() > members.size())
        .filter(agreeing -> opponentsOf(agreeing).allMatch(other -> outvote(agreeing, other)))
        .findFirst()
        .orElse(List.of());
  }

  /** Whether a majority agrees, and not only all who answered. */
  public boolean hasMajority() {
    return !majority().isEmpty();
  }

  /** The members that have neither agreed with this one's state, nor could be outvoted on it. */
  public Set<String> unconfirmed(String member) {
    List<String> agreeing = agreeingWith(member);
    return members.stream()
        .filter(other -> !agreeing.contains(other) && !outvote(agreeing, other))
        .collect(toUnmodifiableSet());
  }

  private List<String> agreeingWith(String member) {
    return votes.keySet().stream().filter(other -> voteOf(other).equals(voteOf(member))).toList();
  }

  /** A dispute is not won because the other side does not answer. */
  private Stream<String> opponentsOf(List<String> agreeing) {
    boolean disputed = agreeing.stream().anyMatch(member -> is(member, Damage.Kind.DISPUTED));
    return members.stream()
        .filter(other -> !agreeing.contains(other))
        .filter(
            other ->
                votes.containsKey(other)
                    || (disputed && !isGivenUp.test(other) && !is(other, Damage.Kind.OUTVOTED)));
  }

  /** A copy that was made without the opponent's vote only repeats its source. */
  private boolean outvote(List<String> agreeing, String opponent) {
    long independent =
        agreeing.stream()
            .map(member -> answers.getOrDefault(member, Testimony.getDefaultInstance()))
            .filter(answer -> !answer.getUnconfirmedByList().contains(opponent))
            .count();
    return 2 * independent > members.size();
  }

  public Optional<Snapshot> voteOf(String member) {
    return Optional.ofNullable(votes.get(member));
  }

  public boolean hasAnswered(String member) {
    return answers.containsKey(member);
  }

  public Optional<Damage> damageOf(String member) {
    return Optional.ofNullable(answers.get(member))
        .filter(Testimony::hasDamage)
        .map(Testimony::getDamage);
  }

  public Optional<Repair> lastRepairOf(String member) {
    return Optional.ofNullable(answers.get(member))
        .filter(Testimony::hasLastRepair)
        .map(Testimony::getLastRepair);
  }

  /** This vote, had the member reported the damage. If it was outvoted it no longer counts. */
  DigestVote with(String member, Damage damage) {
    var amended = new HashMap<>(answers);
    amended.computeIfPresent(
        member, (same, answer) -> answer.toBuilder().setDamage(damage).build());
    return new DigestVote(members, amended, isGivenUp);
  }

  private boolean isUnanimous() {
    return votes.values().stream().distinct().count() <= 1;
  }

  private boolean is(String member, Damage.Kind kind) {
    return damageOf(member).filter(damage -> damage.getKind() == kind).isPresent();
  }
}

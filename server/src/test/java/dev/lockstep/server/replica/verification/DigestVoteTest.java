package dev.lockstep.server.replica.verification;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.internal.peer.Testimony;
import dev.lockstep.internal.state.Damage;
import dev.lockstep.internal.state.Snapshot;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class DigestVoteTest {
  private static final List<String> THREE = List.of("a", "b", "c");

  @Test
  void aMajorityOutvotesTheRest() {
    var vote = vote(THREE, Map.of("a", says(9, 1), "b", says(9, 2), "c", says(9, 2)));

    assertThat(vote.trusted()).containsExactly("b", "c");
    assertThat(vote.mismatched()).containsExactly("a");
  }

  @Test
  void twoOfFiveAreNoMajorityEvenAgainstOne() {
    var vote =
        vote(
            List.of("a", "b", "c", "d", "e"),
            Map.of("a", says(9, 1), "b", says(9, 2), "c", says(9, 2)));

    assertThat(vote.trusted()).isEmpty();
    assertThat(vote.mismatched()).containsExactly("a", "b", "c");
  }

  @Test
  void aReplicaThatIsBehindContradictsNoOne() {
    var vote = vote(THREE, Map.of("a", says(8, 1), "b", says(9, 2)));

    assertThat(vote.trusted()).containsExactly("b");
    assertThat(vote.mismatched()).isEmpty();
  }

  @Test
  void aDisputedReplicaIsNotTrustedForBeingTheOnlyOneLeft() {
    var vote = vote(THREE, Map.of("a", says(9, 1)));

    assertThat(vote.with("a", damage(Damage.Kind.DISPUTED)).trusted()).isEmpty();
    assertThat(vote.with("a", damage(Damage.Kind.BYTES)).trusted()).containsExactly("a");
  }

  @Test
  void aReplicaThatWasOutvotedCannotForceATie() {
    var vote =
        vote(THREE, Map.of("a", says(9, 1), "b", says(9, 2)))
            .with("a", damage(Damage.Kind.OUTVOTED));

    assertThat(vote.trusted()).containsExactly("b");
    assertThat(vote.mismatched()).isEmpty();
  }

  @Test
  void aCopyAndItsSourceDoNotOutvoteTheMemberThatHadNoVote() {
    var vote = vote(THREE, Map.of("a", says(9, 1), "b", copy(9, 1, "c"), "c", says(9, 2)));

    assertThat(vote.trusted()).isEmpty();
    assertThat(vote.mismatched()).containsExactly("a", "b", "c");
  }

  @Test
  void aCopyCountsAgainstItsSource() {
    var vote = vote(THREE, Map.of("a", says(9, 1), "b", copy(9, 2, "c"), "c", says(9, 2)));

    assertThat(vote.mismatched()).containsExactly("a");
    assertThat(vote.unconfirmed("b")).isEmpty();
  }

  @Test
  void aCopyOfACopyAndItsSourceIsUnconfirmedToo() {
    assertThat(vote(THREE, Map.of("a", says(9, 1), "b", copy(9, 1, "c"))).unconfirmed("a"))
        .containsExactly("c");
    assertThat(vote(THREE, Map.of("a", says(9, 1), "b", says(9, 1))).unconfirmed("a")).isEmpty();
  }

  @Test
  void aDisputeEndsWhenTheOtherSideIsGivenUpAndNotWhenItIsDown() {
    Map<String, Testimony> said = Map.of("a", says(9, 1), "b", copy(9, 1, "c"));
    Damage disputed = damage(Damage.Kind.DISPUTED);

    assertThat(vote(THREE, said).with("a", disputed).trusted()).isEmpty();
    assertThat(new DigestVote(THREE, said, "c"::equals).with("a", disputed).trusted()).hasSize(2);
  }

  private static DigestVote vote(List<String> members, Map<String, Testimony> said) {
    return new DigestVote(members, said, member -> false);
  }

  private static Testimony copy(long index, long digest, String unconfirmedBy) {
    return says(index, digest).toBuilder().addUnconfirmedBy(unconfirmedBy).build();
  }

  private static Testimony says(long index, long digest) {
    return Testimony.newBuilder()
        .setSnapshot(Snapshot.newBuilder().setIndex(index).setDigest(digest))
        .build();
  }

  private static Damage damage(Damage.Kind kind) {
    return Damage.newBuilder().setKind(kind).build();
  }
}

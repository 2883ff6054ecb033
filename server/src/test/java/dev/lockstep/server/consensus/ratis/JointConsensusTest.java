package dev.lockstep.server.consensus.ratis;

import static dev.lockstep.server.consensus.ratis.ScriptedGroup.assertStaysPending;
import static dev.lockstep.server.consensus.ratis.ScriptedGroup.done;
import static dev.lockstep.server.consensus.ratis.ScriptedGroup.eventually;
import static dev.lockstep.server.consensus.ratis.ScriptedPeer.entries;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.internal.peer.Claims;
import dev.lockstep.internal.peer.Entry;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.internal.peer.TakeOver;
import dev.lockstep.internal.state.Membership;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.server.consensus.Proposer;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The real replica is elected while its group swaps voter b for voter c. */
class JointConsensusTest {
  private ScriptedGroup group;
  private RatisReplica replica;

  @BeforeEach
  void storeAnUncommittedSwap(@TempDir Path directory) throws IOException {
    group = new ScriptedGroup(directory);
    replica = group.openFollower();
    Membership joint =
        Membership.newBuilder()
            .addAllOldVoters(List.of(group.id(), group.b.id()))
            .addAllVoters(List.of(group.id(), group.c.id()))
            .build();
    var entry = Entry.newBuilder().setTerm(2).setConfiguration(true).setData(joint.toByteString());
    done(group.b.append(entries(2, 1, 0).addEntries(entry)));
  }

  @AfterEach
  void stop() throws IOException {
    group.close();
  }

  @Test
  void theNewVotersAloneCommitNothing() throws IOException {
    group.b.holds = call -> true;
    elect();

    assertStaysPending(write());
    assertThat(replica.membership().getOldVotersList()).contains(group.b.id());
    assertThat(
            Membership.parseFrom(replica.log().read(2).orElseThrow().getData()).getOldVotersList())
        .contains(group.b.id());
  }

  @Test
  void theChangeEndsAndNoWriteWaitsForTheVoterThatLeft() {
    elect();
    eventually().until(() -> replica.reconfiguration().settled(replica.term()).isPresent());
    group.b.holds = call -> true;

    done(replica.leadership().awaitEveryVoter(done(write()).index()));
    assertThat(replica.leadership().followerLags()).containsOnlyKeys(group.c.id());
  }

  @Test
  void theVoterThatLeavesGetsNoEntryBeforeTheNewVoters() {
    group.c.holds = call -> true;
    group.b.holds = call -> call.getEntriesCount() > 0;
    elect();

    assertStaysPending(write());
    assertThat(group.c.held).isNotEmpty();
    assertThat(group.b.held).isEmpty();
  }

  private void elect() {
    done(group.b.call(Frame.newBuilder().setClaims(Claims.newBuilder().putTerms(0, 0))));
    done(
        group.b.call(
            Frame.newBuilder().setTakeOver(TakeOver.newBuilder().setLastTerm(2).setLastIndex(1))));
    eventually().until(() -> replica.leadership().term() > 2 && replica.log().durableIndex() >= 2);
  }

  private CompletableFuture<Proposer.Decision> write() {
    return replica.proposer().propose(Operation.newBuilder());
  }
}

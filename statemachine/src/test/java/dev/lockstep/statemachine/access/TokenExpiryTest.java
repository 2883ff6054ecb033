package dev.lockstep.statemachine.access;

import static dev.lockstep.api.v1.Reason.REASON_TOO_LARGE;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.lockstep.internal.state.ChangeAccess;
import dev.lockstep.internal.state.Command;
import dev.lockstep.internal.state.Founding;
import dev.lockstep.internal.state.Operation;
import dev.lockstep.internal.state.RotateToken;
import dev.lockstep.internal.state.TokenRecord;
import dev.lockstep.internal.state.Verdict;
import dev.lockstep.statemachine.metadata.GroupIds;
import dev.lockstep.statemachine.metadata.MetadataState;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.statemachine.replica.Commands;
import dev.lockstep.statemachine.replica.Payload;
import dev.lockstep.statemachine.store.StateStore;
import dev.lockstep.wire.Limits;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TokenExpiryTest {
  private static final long DAY = Duration.ofDays(1).toMillis();

  @TempDir Path directory;
  private StateStore store;
  private MetadataState state;
  private long nowMs = 100 * DAY;

  @BeforeEach
  void open() {
    store = StateStore.open(directory, "a", 16 << 20, failure -> {});
    state = new MetadataState(store.keyspace(GroupIds.METADATA), Founding.getDefaultInstance());
  }

  @AfterEach
  void close() {
    store.close();
  }

  @Test
  void aRotationPassesTheLifetimeOnAndNeverProlongsTheOldToken() {
    add("shop", token("first", 30 * DAY));
    nowMs += 10 * DAY;

    assertThat(rotate("first", DAY, token("second", 0))).containsExactly(111 * DAY, 140 * DAY);
    assertThat(rotate("first", 5 * DAY, token("third", 2 * DAY)))
        .containsExactly(111 * DAY, 140 * DAY, 112 * DAY);
  }

  @Test
  void aTokenWithoutAnExpiryGetsOneOnlyByBeingReplaced() {
    add("shop", token("first", 0));
    nowMs += 1000 * DAY;

    assertThat(rotate("first", DAY, token("second", 0))).containsExactly(1101 * DAY, 0L);
  }

  @Test
  void anExpiredTokenIsDroppedAfterAWeek() {
    add("shop", token("brief", DAY));
    nowMs += 7 * DAY;
    add("till", token("other", 0));
    assertThat(state.access().tokens()).containsKey("brief");

    nowMs += DAY;
    add("till", token("another", 0));

    assertThat(state.access().tokens()).containsOnlyKeys("other", "another");
  }

  @Test
  void expiredTokensMakeWayAtOnceWhenTheTableIsFull() {
    ByteString overHalf = ByteString.copyFrom(new byte[Limits.MAX_ACCESS_BYTES * 2 / 3]);
    add("shop", token("first", DAY).setSha256(overHalf));
    TokenRecord.Builder second = token("second", DAY).setSha256(overHalf);
    assertThat(add("till", second).getRefusal().getReason()).isEqualTo(REASON_TOO_LARGE);

    nowMs += DAY;
    add("till", second);

    assertThat(state.access().tokens()).containsOnlyKeys("second");
  }

  private static TokenRecord.Builder token(String id, long lifetimeMs) {
    return TokenRecord.newBuilder().setId(id).setLifetimeMs(lifetimeMs);
  }

  private Verdict add(String caller, TokenRecord.Builder token) {
    return apply(ChangeAccess.newBuilder().setCaller(caller).setAddToken(token));
  }

  /** Returns when each of the caller's tokens then expires. */
  private List<Long> rotate(String id, long graceMs, TokenRecord.Builder successor) {
    var rotation = RotateToken.newBuilder().setId(id).setGraceMs(graceMs).setSuccessor(successor);
    return apply(ChangeAccess.newBuilder().setRotateToken(rotation))
        .getCaller()
        .getTokensList()
        .stream()
        .map(TokenRecord::getExpiresAtMs)
        .toList();
  }

  private Verdict apply(ChangeAccess.Builder change) {
    Command command =
        Command.newBuilder()
            .setLevel(CommandLevels.V3)
            .setTimeMs(nowMs)
            .addOperations(Operation.newBuilder().setChangeAccess(change))
            .build();
    var entry = new Payload(Commands.encode(command, List.of()), 0);
    return state.apply(1, state.progress().getIndex() + 1, entry).get(0);
  }
}

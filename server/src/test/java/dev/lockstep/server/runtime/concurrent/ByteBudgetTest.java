package dev.lockstep.server.runtime.concurrent;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ByteBudgetTest {
  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aWaiterThatHasGoneIsForgottenWhereverItWaits(boolean ownShareIsSpent) {
    var whole = new ByteBudget(100);
    ByteBudget share = whole.share(2);
    ByteBudget spent = ownShareIsSpent ? share : whole;
    var woken = new ArrayList<String>();
    Runnable gone = () -> woken.add("gone");
    spent.charge(100);
    share.whenRoom(() -> woken.add("first"));
    share.whenRoom(gone);
    share.whenRoom(() -> woken.add("last"));

    share.forget(gone);
    spent.release(100);

    assertThat(woken).containsExactly("first", "last");
  }
}

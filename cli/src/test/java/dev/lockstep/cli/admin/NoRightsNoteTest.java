package dev.lockstep.cli.admin;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.client.admin.AccessAdmin.Caller;
import dev.lockstep.client.admin.AccessRule;
import java.util.List;
import org.junit.jupiter.api.Test;

class NoRightsNoteTest {
  @Test
  void onlyACallerWithoutARuleGetsANoteWhichNamesOneThatDiffersInCase() {
    var rule =
        new AccessRule(AccessRule.Right.READ, AccessRule.Kind.TOPIC, "orders", /* prefix= */ false);
    List<Caller> callers =
        List.of(
            new Caller("Checkout", List.of(), List.of()),
            new Caller("checkout", List.of(rule), List.of()));

    assertThat(NoRightsNote.text("checkout", callers)).isEmpty();
    assertThat(NoRightsNote.text("127.0.0.1", callers)).isEmpty();
    assertThat(NoRightsNote.text("Checkout", callers).orElseThrow())
        .contains("\"Checkout\" has no rights yet", "Did you mean \"checkout\"?");
    assertThat(NoRightsNote.text("chekout", callers).orElseThrow())
        .contains("\"chekout\" has no rights yet", "access grant");
  }
}

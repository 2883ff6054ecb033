package dev.lockstep.cli.admin;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class TopicSettingsTest {
  @Test
  void unitsAreWorkedOutAndTheRestIsLeftToTheCluster() {
    assertThat(TopicSettings.parse(List.of("a.ms=7d", "b.bytes=2MiB", "c.ms=-1", "d=1x,y=z")))
        .isEqualTo(Map.of("a.ms", "604800000", "b.bytes", "2097152", "c.ms", "-1", "d", "1x,y=z"));
  }

  @Test
  void onlyASettingThatNothingActsOnGetsANote() {
    assertThat(TopicSettings.notesOn(Map.of("retention.ms", "1", "max.message.bytes", "2048")))
        .singleElement()
        .asString()
        .contains("retention.ms", "nothing acts on it");
  }

  @Test
  void anUnclearAssignmentIsRefused() {
    assertThatThrownBy(() -> TopicSettings.parse(List.of("a"))).hasMessageContaining("KEY=VALUE");
    assertThatThrownBy(() -> TopicSettings.parse(List.of("a=1", "a=2")))
        .hasMessageContaining("\"a\" twice");
    assertThatThrownBy(() -> TopicSettings.parse(List.of("a.ms=2MiB")))
        .hasMessageContaining("not a duration");
  }
}

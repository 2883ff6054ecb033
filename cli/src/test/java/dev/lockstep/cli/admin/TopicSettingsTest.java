package dev.lockstep.cli.admin;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.HashMap;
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
  void onlyARetentionLimitThatThePolicyIgnoresGetsANote() {
    var settings = new HashMap<>(Map.of("retention.ms", "1", "retention.bytes", "-1"));
    settings.put("cleanup.policy", "compact,delete");
    assertThat(TopicSettings.notesOn(settings)).isEmpty();

    settings.put("cleanup.policy", "compact");
    assertThat(TopicSettings.notesOn(settings))
        .singleElement()
        .asString()
        .contains("retention.ms", "no effect");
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

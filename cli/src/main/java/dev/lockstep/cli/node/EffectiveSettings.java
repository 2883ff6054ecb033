package dev.lockstep.cli.node;

import com.google.common.base.Joiner;
import dev.lockstep.cli.options.Units;
import dev.lockstep.cli.terminal.ControlCharacters;
import dev.lockstep.server.runtime.config.NodeConfig;
import java.util.Map;
import java.util.StringJoiner;
import java.util.regex.Pattern;

/**
 * Lists every setting of a node, with its value and where that came from. A setting names the file
 * of a secret and never holds one, and no other variable of the environment is looked at.
 */
final class EffectiveSettings {
  private static final Pattern DEFAULT = Pattern.compile("Default: (.*)\\.$");

  private EffectiveSettings() {}

  static String of(Map<Setting, SettingValue> given, NodeConfig config) {
    var lines = new StringJoiner("\n");
    for (Setting setting : Setting.values()) {
      SettingValue value = given.get(setting);
      String line =
          value == null
              ? "%s = %s  # default".formatted(setting.key(), defaultOf(setting, config))
              : "%s = %s  # %s".formatted(setting.key(), value.text(), value.origin());
      lines.add(ControlCharacters.escape(line));
    }
    return lines.toString();
  }

  /** That of the setting's help, unless it depends on other settings or on the machine. */
  private static Object defaultOf(Setting setting, NodeConfig config) {
    return switch (setting) {
      case SEEDS -> Joiner.on(',').join(config.seeds());
      case ADVERTISE -> config.advertise();
      case PEER_ADVERTISE -> config.peerAdvertise();
      case KAFKA_ADVERTISE -> Joiner.on(',').join(config.kafka().advertise());
      case MEMORY_BUDGET -> Units.showBytes(config.tuning().memoryBudgetBytes());
      default ->
          DEFAULT
              .matcher(setting.description)
              .results()
              .map(found -> found.group(1))
              .findAny()
              .orElse("none");
    };
  }
}

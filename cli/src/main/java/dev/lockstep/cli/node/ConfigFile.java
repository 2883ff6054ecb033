package dev.lockstep.cli.node;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.base.CharMatcher;
import dev.lockstep.cli.options.UsageException;
import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.wire.UserText;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.io.input.BOMInputStream;

/**
 * Lines of {@code key = value}. Unlike {@link java.util.Properties} it knows line numbers, leaves
 * backslashes alone, and does not let a repeated key silently win.
 */
final class ConfigFile {
  private static final int MAX_BYTES = 1 << 20;

  private ConfigFile() {}

  static Map<Setting, SettingValue> read(Path file) {
    var values = new EnumMap<Setting, SettingValue>(Setting.class);
    List<String> lines = textOf(file).lines().toList();
    for (int i = 0; i < lines.size(); i++) {
      String line = CharMatcher.whitespace().trimFrom(lines.get(i));
      if (line.isEmpty() || line.startsWith("#")) {
        continue;
      }
      String origin = "Line " + (i + 1) + " of " + UserText.quote(file.toString());
      int equals = line.indexOf('=');
      UsageException.check(equals > 0, origin + ": write it as key = value.");
      String key = CharMatcher.whitespace().trimFrom(line.substring(0, equals));
      Setting setting = Setting.withKey(key).orElseThrow(() -> unknown(origin, key));
      var value = SettingValue.written(setting, line.substring(equals + 1), origin);
      UsageException.check(
          values.put(setting, value) == null, origin + ": " + key + " is set a second time.");
    }
    return values;
  }

  private static String textOf(Path file) {
    try (InputStream in =
        BOMInputStream.builder().setInputStream(Files.newInputStream(file)).get()) {
      byte[] bytes = in.readNBytes(MAX_BYTES + 1);
      if (bytes.length > MAX_BYTES) {
        throw new IOException("it is larger than 1 MiB");
      }
      return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
    } catch (IOException e) {
      throw CommandFailure.cannot("read the config file", file, e);
    }
  }

  private static UsageException unknown(String origin, String key) {
    String known = Arrays.stream(Setting.values()).map(Setting::key).collect(joining(", "));
    return new UsageException(
        origin + ": " + UserText.quote(key) + " is not a setting. The settings are " + known + ".");
  }
}

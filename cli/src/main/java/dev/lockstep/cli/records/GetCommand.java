package dev.lockstep.cli.records;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.cli.format.RecordFormat;
import dev.lockstep.cli.options.ClientCommand;
import dev.lockstep.cli.options.UsageException;
import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.consumer.ConsumerRecord;
import dev.lockstep.client.records.TopicPartition;
import dev.lockstep.wire.UserText;
import java.util.Base64;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Prints what a key of a compacted topic stands for now. */
@Command(
    name = "get",
    description = {
      "Print a key's latest record in a compacted topic.",
      "Exits with 1 if the key has none, or was deleted."
    },
    footer = {"  lockstep get prices tea", "  lockstep get prices tea --json | jq .offset"})
public final class GetCommand extends ClientCommand implements Runnable {
  /** What the JVM makes of bytes in an argument that the locale cannot decode. */
  private static final int REPLACEMENT_CHARACTER = 0xfffd;

  @Parameters(index = "0", paramLabel = "TOPIC", description = "The topic to look in.")
  private String topic = "";

  @Parameters(index = "1", paramLabel = "KEY", description = "The key, as UTF-8 text.")
  private String key = "";

  @Option(names = "--base64", description = "KEY is in Base64, and so may be any bytes.")
  private boolean base64;

  @Option(
      names = "--partition",
      paramLabel = "P",
      description = "Look here. By default the key chooses.")
  private @Nullable Integer partition;

  @Mixin private FormatOptions formatOptions = new FormatOptions();

  @Override
  public void run() {
    UsageException.check(partition == null || partition >= 0, "Partitions count from 0.");
    RecordFormat format = json.isSet() ? formatOptions.json() : formatOptions.format();
    byte[] wanted = keyBytes();
    try (Lockstep lockstep = connect()) {
      Optional<ConsumerRecord> found =
          partition == null
              ? lockstep.get(topic, wanted)
              : lockstep.get(new TopicPartition(topic, partition), wanted);
      var output = new RecordOutput(terminal(), format, /* isArray= */ false, 1);
      output.write(found.orElseThrow(this::absence));
      output.finish();
    }
  }

  private byte[] keyBytes() {
    if (!base64) {
      UsageException.check(
          key.indexOf(REPLACEMENT_CHARACTER) < 0,
          "KEY is not text in this locale. Use a UTF-8 locale, or give it with --base64.");
      return key.getBytes(UTF_8);
    }
    try {
      return Base64.getDecoder().decode(key);
    } catch (IllegalArgumentException e) {
      throw new UsageException("KEY is not Base64", e);
    }
  }

  private CommandFailure absence() {
    Object place = partition == null ? UserText.quote(topic) : new TopicPartition(topic, partition);
    return new CommandFailure(
        "There is no key %s in %s: it was never written, or was deleted."
            .formatted(UserText.quote(key), place));
  }
}

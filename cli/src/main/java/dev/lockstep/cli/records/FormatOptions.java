package dev.lockstep.cli.records;

import dev.lockstep.cli.format.JsonLines;
import dev.lockstep.cli.format.PlainLines;
import dev.lockstep.cli.format.RecordFormat;
import dev.lockstep.cli.options.UsageException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** How records look as text, in every command alike. */
final class FormatOptions {
  enum Name {
    LINES,
    JSONL
  }

  @Option(
      names = "--format",
      paramLabel = "lines|jsonl",
      description =
          "lines (default): a value on each line. jsonl: a JSON object with key, value, headers"
              + " and timestamp, which can hold any record.")
  private Name name = Name.LINES;

  @Option(
      names = "--key-separator",
      paramLabel = "SEP",
      description = "With lines: what stands between key and value. \\t means a tab.")
  private @Nullable String keySeparator;

  RecordFormat format() {
    if (keySeparator == null) {
      return name == Name.JSONL ? new JsonLines() : new PlainLines(null);
    }
    UsageException.check(name == Name.LINES, "--key-separator goes with --format lines only.");
    UsageException.check(
        !keySeparator.isEmpty() && !keySeparator.contains("\n"),
        "--key-separator cannot be empty or hold a newline.");
    return new PlainLines(keySeparator.equals("\\t") ? "\t" : keySeparator);
  }

  /** The format that {@code --json} implies. */
  RecordFormat json() {
    UsageException.check(keySeparator == null, "Give --key-separator or --json, not both.");
    return new JsonLines();
  }
}

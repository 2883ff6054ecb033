package dev.lockstep.cli.records;

import dev.lockstep.cli.options.UsageException;
import dev.lockstep.client.producer.Condition;
import java.util.ArrayList;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** What {@code produce} expects to find in the log. */
final class ConditionOptions {
  @Option(
      names = "--if-end-offset",
      paramLabel = "N",
      description = "Write the whole input as one batch, and only if the partition ends at N.")
  private @Nullable Long endOffset;

  @Option(
      names = "--if-key-offset",
      paramLabel = "N",
      description = "Write one record, and only if its key's latest record is at offset N.")
  private @Nullable Long keyOffset;

  @Option(
      names = "--if-key-absent",
      description = "Write one record, and only if its key is absent.")
  private boolean keyAbsent;

  Optional<Condition> condition() {
    var given = new ArrayList<Condition>();
    try {
      Optional.ofNullable(endOffset).map(Condition::endOffset).ifPresent(given::add);
      Optional.ofNullable(keyOffset).map(Condition::keyOffset).ifPresent(given::add);
    } catch (IllegalArgumentException e) {
      throw new UsageException(String.valueOf(e.getMessage()));
    }
    if (keyAbsent) {
      given.add(Condition.keyAbsent());
    }
    UsageException.check(
        given.size() <= 1,
        "Give only one of --if-end-offset, --if-key-offset and --if-key-absent.");
    return given.stream().findFirst();
  }
}

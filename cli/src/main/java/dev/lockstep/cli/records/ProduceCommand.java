package dev.lockstep.cli.records;

import dev.lockstep.cli.format.BadLineException;
import dev.lockstep.cli.format.RecordFormat;
import dev.lockstep.cli.options.ClientCommand;
import dev.lockstep.cli.options.UsageException;
import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.cli.terminal.GracefulShutdown;
import dev.lockstep.cli.terminal.Progress;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.producer.Acknowledgement;
import dev.lockstep.client.producer.Acks;
import dev.lockstep.client.producer.Compression;
import dev.lockstep.client.producer.Condition;
import dev.lockstep.client.producer.ConditionalProducer;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerBuilder;
import dev.lockstep.client.producer.ProducerRecord;
import dev.lockstep.client.producer.TransactionalProducer;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Sends lines as records, and accounts for every one. */
@Command(
    name = "produce",
    description = {
      "Send records from stdin or a file.",
      "Sending stops at the first bad line or failed record, and the last messages say which lines"
          + " were not written. A file is checked first, so a malformed line in it sends nothing."
    },
    footer = {
      "  echo hello | lockstep produce greetings",
      "  lockstep produce prices --file prices.txt --key-separator =",
      "  echo tea=3 | lockstep produce prices --key-separator = --if-key-absent",
      "  lockstep produce orders --file orders.jsonl --format jsonl --print-acks",
      "  lockstep produce orders --file orders.txt --transactional-id import"
    })
public final class ProduceCommand extends ClientCommand implements Callable<Integer> {
  /** How long records in flight get to finish after Ctrl-C. */
  private static final Duration GRACE = Duration.ofSeconds(3);

  @Parameters(paramLabel = "TOPIC", description = "The topic to write to.")
  private String topic = "";

  @Option(names = "--file", paramLabel = "FILE", description = "Read this instead of stdin.")
  private Path file = Path.of("-");

  @Option(
      names = "--partition",
      paramLabel = "P",
      description = "Send every record here. By default the key chooses.")
  private @Nullable Integer partition;

  @Option(
      names = "--acks",
      paramLabel = "majority|all",
      description =
          "Whether a quorum or all replicas must have a record on disk. Default: majority.")
  private Acks acks = Acks.MAJORITY;

  @Option(
      names = "--compression",
      paramLabel = "none|lz4|zstd",
      description = "How to compress batches. Default: none.")
  private Compression compression = Compression.NONE;

  @Option(
      names = "--print-acks",
      description = "Print the line, partition and offset of each acknowledged record as JSON.")
  private boolean printAcks;

  @Mixin private TransactionOptions transactionOptions = new TransactionOptions();
  @Mixin private ConditionOptions conditionOptions = new ConditionOptions();
  @Mixin private FormatOptions formatOptions = new FormatOptions();

  private final ProduceSummary summary = new ProduceSummary();
  private final GracefulShutdown shutdown = new GracefulShutdown();

  @Override
  public Integer call() {
    UsageException.check(partition == null || partition >= 0, "Partitions count from 0.");
    UsageException.check(!(printAcks && json.isSet()), "Give --print-acks or --json, not both.");
    RecordFormat format = formatOptions.format();
    Optional<Condition> condition = conditionOptions.condition();
    transactionOptions.check(condition.isPresent());
    try (Lockstep lockstep = connect();
        InputStream in = isStdin() ? terminal().stdin() : Files.newInputStream(file)) {
      ProducerBuilder producer = lockstep.producer().acks(acks).compression(compression);
      if (!isWellFormed(format) || !topicExists(lockstep)) {
        summary.stoppedAfter(0);
        return report();
      }
      try (Progress progress = progress()) {
        var input = new RecordInput(in, format, topic, progress);
        if (condition.isPresent()) {
          sendIf(condition.get(), producer.buildConditional(), input);
        } else if (transactionOptions.isSet()) {
          sendInTransaction(producer, input);
        } else {
          send(producer, input);
        }
      }
      return report();
    } catch (IOException e) {
      throw CommandFailure.cannot("read", file, e);
    } finally {
      shutdown.close();
    }
  }

  private boolean isStdin() {
    return file.toString().equals("-");
  }

  /** On macOS a name under /dev shares its position with the open file, so it cannot be reread. */
  private boolean canReread() {
    return !isStdin() && Files.isRegularFile(file) && !file.startsWith("/dev");
  }

  /** Finding a bad line before anything is sent lets the user repair it and simply run again. */
  private boolean isWellFormed(RecordFormat format) throws IOException {
    if (!canReread()) {
      return true;
    }
    try (InputStream in = Files.newInputStream(file);
        var progress = Progress.ofBytes(terminal(), "Checking", Files.size(file))) {
      var input = new RecordInput(in, format, topic, progress);
      try {
        while (input.next() != null) {
          // Parsing is the check.
        }
        return true;
      } catch (BadLineException e) {
        summary.failed(input.lineNumber(), String.valueOf(e.getMessage()));
        return false;
      }
    }
  }

  /** Asked at once, so that nobody types or pipes records into a misspelt topic. */
  private boolean topicExists(Lockstep lockstep) {
    try (Consumer lookup = lockstep.consumer().build()) {
      lookup.partitionsOf(topic);
      return true;
    } catch (LockstepException e) {
      summary.problem(e.getMessage());
      return false;
    }
  }

  private void send(ProducerBuilder builder, RecordInput input) {
    try (Producer producer = builder.build()) {
      newLoop(producer::send, () -> producer.close(GRACE)).run(input);
    }
  }

  private void sendInTransaction(ProducerBuilder builder, RecordInput input) {
    try (TransactionalProducer producer = transactionOptions.claim(builder)) {
      ProduceLoop loop = newLoop(producer::send, producer::close);
      producer.begin();
      loop.run(input);
      transactionOptions.end(producer, summary);
    }
  }

  /** A signal stops the loop, and the JVM then stays alive until the counts are printed. */
  private ProduceLoop newLoop(
      Function<ProducerRecord, CompletableFuture<Acknowledgement>> send, Runnable closeProducer) {
    var loop = new ProduceLoop(send, partition, summary, ackOutput());
    shutdown.onSignal(
        () -> {
          loop.abandon("Interrupted.");
          closeProducer.run();
        },
        GRACE);
    return loop;
  }

  private void sendIf(Condition condition, ConditionalProducer producer, RecordInput input)
      throws IOException {
    var batch = new ConditionalProduce(summary);
    if (batch.read(input, partition)) {
      shutdown.onSignal(Thread.currentThread()::interrupt, GRACE);
      batch.send(producer, condition, ackOutput());
    }
  }

  private Progress progress() throws IOException {
    if (isStdin() && terminal().isStdinTty()) {
      terminal().note("Type one record on each line. Ctrl-D ends.");
      return Progress.hidden(terminal());
    }
    if (printAcks && terminal().isStdoutTty()) {
      return Progress.hidden(terminal());
    }
    return Progress.ofBytes(
        terminal(), "Sending", canReread() ? Files.size(file) : Progress.UNKNOWN_TOTAL);
  }

  private AckOutput ackOutput() {
    return new AckOutput(printAcks ? new LineOutput(terminal()) : null, summary);
  }

  private int report() {
    String problem = summary.problem();
    if (problem != null) {
      terminal().error(problem);
    }
    summary.remainder().forEach(terminal()::note);
    terminal().note(summary.counts());
    if (json.isSet()) {
      terminal().print(summary.toJson().toString());
    }
    return problem == null ? ExitCode.OK : ExitCode.SOFTWARE;
  }
}

package dev.lockstep.cli.records;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.lockstep.cli.format.BadLineException;
import dev.lockstep.cli.format.RecordFormat;
import dev.lockstep.cli.options.ClusterOptions;
import dev.lockstep.cli.options.JsonOption;
import dev.lockstep.cli.options.UsageException;
import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.cli.terminal.Progress;
import dev.lockstep.cli.terminal.Terminal;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.consumer.Consumer;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.producer.Acks;
import dev.lockstep.client.producer.Compression;
import dev.lockstep.client.producer.Condition;
import dev.lockstep.client.producer.ConditionalProducer;
import dev.lockstep.client.producer.Producer;
import dev.lockstep.client.producer.ProducerBuilder;
import dev.lockstep.client.producer.TransactionalProducer;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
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
      "%nExamples:",
      "  echo hello | lockstep produce greetings",
      "  lockstep produce prices --file prices.txt --key-separator =",
      "  echo tea=3 | lockstep produce prices --key-separator = --if-key-absent",
      "  lockstep produce orders --file orders.jsonl --format jsonl --print-acks",
      "  lockstep produce orders --file orders.txt --transactional-id import"
    })
public final class ProduceCommand implements Callable<Integer> {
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
      description = "How many replicas must have a record on disk. Default: majority.")
  private Acks acks = Acks.MAJORITY;

  @Option(
      names = "--compression",
      paramLabel = "none|lz4|zstd",
      description = "How to pack batches. Default: none.")
  private Compression compression = Compression.NONE;

  @Option(
      names = "--print-acks",
      description = "Print the line, partition and offset of each acknowledged record as JSON.")
  private boolean printAcks;

  @Mixin private TransactionOptions transactionOptions = new TransactionOptions();
  @Mixin private ConditionOptions conditionOptions = new ConditionOptions();
  @Mixin private FormatOptions formatOptions = new FormatOptions();
  @Mixin private ClusterOptions cluster = new ClusterOptions();
  @Mixin private JsonOption json = new JsonOption();

  private final ProduceSummary summary = new ProduceSummary();
  private final CountDownLatch reported = new CountDownLatch(1);

  @Override
  public Integer call() {
    UsageException.check(partition == null || partition >= 0, "Partitions count from 0.");
    UsageException.check(!(printAcks && json.isSet()), "Give --print-acks or --json, not both.");
    RecordFormat format = formatOptions.format();
    Optional<Condition> condition = conditionOptions.condition();
    transactionOptions.check(condition.isPresent());
    try (Lockstep lockstep = cluster.connect();
        InputStream in = isStdin() ? System.in : Files.newInputStream(file)) {
      ProducerBuilder producer = lockstep.producer().acks(acks).compression(compression);
      if (!isWellFormed(format) || !topicExists(lockstep)) {
        summary.stoppedAfter(0);
      } else if (condition.isPresent()) {
        sendIf(condition.get(), producer.buildConditional(), in, format);
      } else if (transactionOptions.isSet()) {
        sendAsOne(producer, in, format);
      } else {
        send(producer, in, format);
      }
      return report();
    } catch (IOException e) {
      throw CommandFailure.cannot("read", file, e);
    } finally {
      reported.countDown();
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
        var progress = Progress.ofBytes("Checking", Files.size(file))) {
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

  private void send(ProducerBuilder builder, InputStream in, RecordFormat format)
      throws IOException {
    try (Producer producer = builder.build();
        Progress progress = progress()) {
      var upload =
          new ProduceLoop(producer::send, partition, summary, new AckOutput(printAcks, summary));
      onSignal(
          () -> {
            upload.abandon("Interrupted.");
            producer.close(GRACE);
          });
      upload.run(new RecordInput(in, format, topic, progress));
    }
  }

  private void sendAsOne(ProducerBuilder builder, InputStream in, RecordFormat format)
      throws IOException {
    try (TransactionalProducer producer = transactionOptions.claim(builder);
        Progress progress = progress()) {
      var upload =
          new ProduceLoop(producer::send, partition, summary, new AckOutput(printAcks, summary));
      onSignal(
          () -> {
            upload.abandon("Interrupted.");
            producer.close();
          });
      producer.begin();
      upload.run(new RecordInput(in, format, topic, progress));
      transactionOptions.end(producer, summary);
    }
  }

  private void sendIf(
      Condition condition, ConditionalProducer producer, InputStream in, RecordFormat format)
      throws IOException {
    var upload = new ConditionalProduce(summary);
    try (Progress progress = progress()) {
      if (upload.read(new RecordInput(in, format, topic, progress), partition)) {
        onSignal(Thread.currentThread()::interrupt);
        upload.send(producer, condition, new AckOutput(printAcks, summary));
      }
    }
  }

  private Progress progress() throws IOException {
    if (isStdin() && Terminal.isOnStdin()) {
      Terminal.note("Type one record on each line. Ctrl-D ends.");
      return Progress.hidden();
    }
    if (printAcks && Terminal.isOnStdout()) {
      return Progress.hidden();
    }
    return Progress.ofBytes("Sending", canReread() ? Files.size(file) : Progress.UNKNOWN_TOTAL);
  }

  /** Keeps the JVM alive after a signal until the counts are out. */
  private void onSignal(Runnable stopSending) {
    Runnable hook =
        () -> {
          if (reported.getCount() > 0) {
            stopSending.run();
            boolean unused = Uninterruptibles.awaitUninterruptibly(reported, GRACE);
          }
        };
    Runtime.getRuntime().addShutdownHook(new Thread(hook));
  }

  private int report() {
    String problem = summary.problem();
    if (problem != null) {
      Terminal.error(problem);
    }
    summary.remainder().forEach(Terminal::note);
    Terminal.note(summary.counts());
    if (json.isSet()) {
      Terminal.print(summary.toJson().toString());
    }
    return problem == null ? ExitCode.OK : ExitCode.SOFTWARE;
  }
}

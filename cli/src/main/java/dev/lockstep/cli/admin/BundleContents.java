package dev.lockstep.cli.admin;

import static java.util.stream.Collectors.joining;

import com.google.common.base.Stopwatch;
import com.google.common.base.Throwables;
import com.google.common.collect.Lists;
import com.google.common.util.concurrent.ThreadFactoryBuilder;
import dev.lockstep.cli.admin.AdminCommand.Report;
import dev.lockstep.cli.terminal.CommandFailure;
import dev.lockstep.cli.terminal.ControlCharacters;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.ClusterStatus;
import dev.lockstep.client.admin.DiagnosticFile;
import dev.lockstep.client.admin.GroupOverview;
import dev.lockstep.client.admin.TopicSize;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.transactions.TransactionOverview;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Fills a debug bundle. Its parts are fetched side by side, so that those which wait for a quorum
 * take one timeout together and delay no other.
 */
final class BundleContents {
  private static final int THREADS = 16;

  /** For each of topics, groups and transactions. */
  private static final int DESCRIPTIONS_AT_ONCE = 4;

  private static final String README =
      """
      A debug bundle of Lockstep, begun at %s.

      cluster, topics, groups, transactions
        .txt and .json   as the commands status and list print them
        .jsonl           one line for each, as describe --json prints it
      nodes/NAME/        the node's settings, runtime, recent log, metrics and threads

      It has no records and no secrets. It has the names of topics, groups, callers and hosts.

      %s
      """;

  private final Admin admin;
  private final BundleArchive archive;
  private final Duration timeout;
  private final Queue<Missing> missing = new ConcurrentLinkedQueue<>();

  /** A part that the bundle lacks, or has only some of. */
  record Missing(String part, String reason) {
    @Override
    public String toString() {
      return ControlCharacters.escape(part + ": " + reason);
    }
  }

  BundleContents(Admin admin, BundleArchive archive, Duration timeout) {
    this.admin = admin;
    this.archive = archive;
    this.timeout = timeout;
  }

  /**
   * Fails only if no node answers, the caller lacks the right, or the archive cannot be written.
   */
  List<Missing> gather() {
    Instant began = Instant.now();
    add("cluster", AdminRight.namedIfRefused(() -> new ClusterCommand.Status().execute(admin)));
    var parts = new LinkedHashMap<String, Runnable>();
    parts.put("topics", this::addTopics);
    ClusterStatus cluster = admin.describeCluster();
    if (cluster.controller().isPresent()) {
      parts.put("groups", this::addGroups);
      parts.put("transactions", this::addTransactions);
    } else {
      // They would only wait out the timeout.
      Stream.of("groups", "transactions")
          .forEach(
              part ->
                  missing.add(
                      new Missing(
                          part, "The cluster has no controller, and so probably no quorum.")));
    }
    for (ClusterStatus.Node node : cluster.nodes()) {
      String directory = "nodes/" + BundleArchive.safe(node.name());
      parts.put(directory, () -> addNode(directory, node.name()));
    }
    inParallel(
        THREADS, List.copyOf(parts.entrySet()), part -> attempt(part.getKey(), part.getValue()));
    List<Missing> all = missing.stream().sorted(Comparator.comparing(Missing::part)).toList();
    archive.add(
        "README.txt",
        README.formatted(
            began,
            all.isEmpty()
                ? "Nothing is missing."
                : all.stream()
                    .map(Missing::toString)
                    .collect(joining("\n  ", "Missing:\n  ", ""))));
    return all;
  }

  private void attempt(String part, Runnable add) {
    try {
      add.run();
    } catch (LockstepException e) {
      if (e.reason() == Reason.PERMISSION_DENIED || e.reason() == Reason.UNAUTHENTICATED) {
        throw e;
      }
      missing.add(new Missing(part, String.valueOf(e.getMessage())));
    }
  }

  private void addNode(String directory, String node) {
    for (DiagnosticFile file : admin.diagnostics(node)) {
      String path = directory + "/" + BundleArchive.safe(file.name());
      archive.add(path, file.text());
      file.problem().ifPresent(problem -> missing.add(new Missing(path, problem)));
    }
  }

  private void addTopics() {
    List<TopicSize> topics = admin.listTopicSizes();
    add("topics", TopicReports.list(topics));
    addDescriptions(
        "topics.jsonl",
        Lists.transform(topics, each -> each.topic().name()),
        name -> TopicReports.describe(admin.describeTopic(name)));
  }

  private void addGroups() {
    List<GroupOverview> groups = admin.groups().list();
    add("groups", GroupReports.list(groups));
    addDescriptions(
        "groups.jsonl",
        Lists.transform(groups, GroupOverview::name),
        name -> GroupReports.describe(admin.groups().describe(name)));
  }

  private void addTransactions() {
    List<TransactionOverview> transactions = admin.transactions().list();
    add("transactions", TransactionCommand.list(transactions));
    addDescriptions(
        "transactions.jsonl",
        Lists.transform(transactions, TransactionOverview::transactionalId),
        id -> TransactionCommand.describe(admin, id));
  }

  private void add(String name, Report report) {
    archive.add(name + ".txt", report.text());
    archive.add(name + ".json", report.json().toString());
  }

  /** Begins none after the timeout: with a frozen node, each of thousands takes seconds. */
  private void addDescriptions(String path, List<String> names, Function<String, Report> describe) {
    Stopwatch taken = Stopwatch.createStarted();
    var lines = new ConcurrentSkipListMap<String, String>();
    var cause = new AtomicReference<>("The rest would take longer than --timeout.");
    inParallel(
        DESCRIPTIONS_AT_ONCE,
        names,
        name -> {
          try {
            if (taken.elapsed().compareTo(timeout) < 0) {
              lines.put(name, describe.apply(name).json().toString());
            }
          } catch (LockstepException | CommandFailure e) {
            cause.set(String.valueOf(e.getMessage()));
          }
        });
    archive.add(path, String.join("\n", lines.values()));
    if (lines.size() < names.size()) {
      missing.add(
          new Missing(
              path, "It has %s of %s. %s".formatted(lines.size(), names.size(), cause.get())));
    }
  }

  private static <T> void inParallel(int threads, List<T> items, Consumer<T> action) {
    ExecutorService pool =
        Executors.newFixedThreadPool(threads, new ThreadFactoryBuilder().setDaemon(true).build());
    try {
      items.stream()
          .map(item -> CompletableFuture.runAsync(() -> action.accept(item), pool))
          .toList()
          .forEach(CompletableFuture::join);
    } catch (CompletionException e) {
      Throwables.throwIfUnchecked(Objects.requireNonNullElse(e.getCause(), e));
      throw e;
    } finally {
      pool.shutdownNow();
    }
  }
}

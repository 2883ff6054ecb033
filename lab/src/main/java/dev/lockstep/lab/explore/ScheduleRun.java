package dev.lockstep.lab.explore;

import com.google.common.base.Throwables;
import dev.lockstep.lab.check.Checker;
import dev.lockstep.lab.explore.cluster.EventSequencer;
import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.cluster.PortPool;
import dev.lockstep.lab.explore.event.Event;
import dev.lockstep.lab.explore.invariant.RaftModel;
import dev.lockstep.lab.explore.invariant.Violation;
import dev.lockstep.lab.explore.operation.Procedure;
import dev.lockstep.lab.explore.schedule.Schedule;
import dev.lockstep.lab.explore.schedule.StepNames;
import dev.lockstep.lab.explore.workload.BlockingWriter;
import dev.lockstep.lab.explore.workload.ClusterWaiter;
import dev.lockstep.lab.explore.workload.NoProgressException;
import dev.lockstep.lab.explore.workload.Probes;
import dev.lockstep.lab.explore.workload.ReplicaAudit;
import dev.lockstep.lab.explore.workload.RunContext;
import dev.lockstep.lab.explore.workload.TopicLayout;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.support.Background;
import dev.lockstep.lab.support.LabException;
import dev.lockstep.lab.support.Waiting;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/** Runs one schedule on a new cluster. */
final class ScheduleRun {
  private final Schedule schedule;
  private final Procedure procedure;
  private final RaftModel model = new RaftModel();
  private final StepNames stepNames = new StepNames(model);
  private final Recorder recorder;
  private final ScheduleLog log;
  private final Violations found;
  private final FaultTrigger trigger;
  private final EventSequencer events = new EventSequencer(this::onEvent);
  private final RunContext context;
  private final FaultInjector injector;

  /** The first reason why the lab itself cannot go on. */
  private final CompletableFuture<Throwable> blocker = new CompletableFuture<>();

  private volatile Schedule ran;
  private volatile Optional<Probes> probing = Optional.empty();
  private volatile CompletableFuture<?> separation = CompletableFuture.completedFuture(null);
  private CompletableFuture<?> performed = CompletableFuture.completedFuture(null);
  private volatile boolean over;

  ScheduleRun(Schedule schedule, Workspace workspace, PortPool ports, ClusterWaiter.Limits limits) {
    this.schedule = schedule;
    ran = Schedule.clean(schedule.operation());
    procedure = schedule.operation().newProcedure();
    TopicLayout layout = procedure.layout();
    recorder = new Recorder(Map.of(TopicLayout.TOPIC, layout.policy()));
    log = new ScheduleLog(recorder);
    found = new Violations(log);
    trigger = new FaultTrigger(schedule);
    var waiter =
        new ClusterWaiter(
            limits,
            () -> over || workspace.isClosed() || blocker.isDone() || found.areConclusive());
    var cluster =
        new InProcessCluster(workspace, ports, layout.journalBytes(), events, this::onNodeFailed);
    var writer = new BlockingWriter("operator", layout, recorder);
    context = new RunContext(layout, cluster, model, recorder, waiter, found::add, writer);
    injector = new FaultInjector(context, procedure, log, schedule.toString().hashCode());
  }

  ScheduleResult run() {
    boolean audited = false;
    try {
      context.setUp();
      procedure.prepare(context);
      performUnderFaults();
      new ReplicaAudit(context).run();
      procedure.audit(context);
      audited = true;
    } catch (RuntimeException e) {
      noteEarlyEnd(Futures.cause(e));
    } finally {
      close();
    }
    History history = recorder.history();
    found.check(history, audited);
    return new ScheduleResult(
        schedule,
        ran,
        trigger.steps(),
        found.all(),
        Optional.ofNullable(blocker.getNow(null)).map(ScheduleRun::describe),
        model.eventCount(),
        history.acknowledged().count(),
        log.lines(),
        log.trace());
  }

  private static String describe(Throwable e) {
    return e instanceof LabException
        ? String.valueOf(e.getMessage())
        : Throwables.getStackTraceAsString(e);
  }

  private void performUnderFaults() {
    log.begin(schedule.operation().description() + ".");
    trigger.setArmed(true);
    try (var probes = new Probes(context)) {
      probing = Optional.of(probes);
      performed = Background.run("explore-operation", () -> procedure.perform(context));
      while (awaitFault()) {
        injector.awaitEffect(probes);
        if (!trigger.hasPending() && !ran.side().equals(schedule.side()) && separation.isDone()) {
          ran = ran.withSide(schedule.side());
          injector.healIntoSplit(new TreeSet<>(schedule.side()), probes);
        } else {
          injector.heal();
        }
      }
      log.add("The operation is complete, and the cluster is healthy.");
    }
  }

  /** False if the operation ends and the cluster is healthy first. */
  private boolean awaitFault() {
    // The operation has timeouts of its own.
    BooleanSupplier faultOrEnd = () -> injector.hasUnhealed() || performed.isDone();
    while (!context.waiter().within(Waiting.TIMEOUT, faultOrEnd)) {}
    if (!injector.hasUnhealed()) {
      performed.join();
      context.await(
          "the cluster to be healthy",
          () ->
              injector.hasUnhealed()
                  || (separation.isDone() && context.isHealthy(context.cluster().any())));
    }
    synchronized (events) {
      trigger.setArmed(injector.hasUnhealed());
      return injector.hasUnhealed();
    }
  }

  private void onEvent(Event event) {
    if (over) {
      return;
    }
    try {
      List<Violation> violations = model.observe(event);
      List<String> names = stepNames.of(event);
      names.forEach(log::note);
      log.noteEvent(event, model);
      violations.stream().filter(found::add).forEach(this::followUp);
      if (!names.isEmpty()) {
        Optional<String> peer =
            event instanceof Event.Sent sent
                ? Optional.of(MemberIds.nameOf(sent.recipient()))
                : Optional.empty();
        trigger.due(names, peer, context.cluster().running()).ifPresent(this::inject);
      }
    } catch (RuntimeException e) {
      blocker.complete(e);
    }
  }

  private void inject(Schedule.Injection injection) {
    if (injector.inject(injection)) {
      ran = ran.then(injection);
    }
  }

  private void followUp(Violation violation) {
    if (!violation.side().isEmpty() && trigger.isArmed()) {
      probing.ifPresent(probes -> separation = injector.separate(violation.side(), probes));
    }
  }

  private void onNodeFailed(String node, Throwable cause) {
    if (Throwables.getCausalChain(cause).stream().anyMatch(ScheduleRun::isPortInUse)) {
      blocker.complete(new LabException("Another program has taken a port of " + node, cause));
    } else if (procedure.removed().contains(node)
        && String.valueOf(cause.getMessage()).contains("removed from its cluster")) {
      log.add(node + " learns that it is removed, and stops.");
    } else {
      context.report(Checker.CRASH, node + " ended by itself: " + cause);
    }
  }

  /** The gRPC port is bound natively, and says so only in words. */
  private static boolean isPortInUse(Throwable cause) {
    return String.valueOf(cause.getMessage()).contains("Address already in use");
  }

  private void noteEarlyEnd(Throwable cause) {
    if (cause instanceof NoProgressException stuck) {
      context.report(Checker.NO_PROGRESS, String.valueOf(stuck.getMessage()));
    } else if (!(cause instanceof CancellationException)) {
      blocker.complete(cause);
    }
  }

  private void close() {
    over = true;
    // It ends at its next wait, and until then may write into the cluster's directory.
    Waiting.within(Waiting.TIMEOUT, performed::isDone);
    try {
      context.cluster().close();
    } catch (LabException e) {
      blocker.complete(e);
    }
  }
}

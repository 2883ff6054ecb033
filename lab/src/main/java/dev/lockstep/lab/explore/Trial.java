package dev.lockstep.lab.explore;

import com.google.common.base.Throwables;
import dev.lockstep.lab.check.Checker;
import dev.lockstep.lab.explore.cluster.EventOrder;
import dev.lockstep.lab.explore.cluster.InProcessCluster;
import dev.lockstep.lab.explore.cluster.Ports;
import dev.lockstep.lab.explore.event.Event;
import dev.lockstep.lab.explore.invariant.Violation;
import dev.lockstep.lab.explore.operation.Procedure;
import dev.lockstep.lab.explore.schedule.Schedule;
import dev.lockstep.lab.explore.schedule.StepNames;
import dev.lockstep.lab.explore.workload.Audit;
import dev.lockstep.lab.explore.workload.Layout;
import dev.lockstep.lab.explore.workload.NoProgressException;
import dev.lockstep.lab.explore.workload.Observations;
import dev.lockstep.lab.explore.workload.Patience;
import dev.lockstep.lab.explore.workload.Probes;
import dev.lockstep.lab.explore.workload.Scene;
import dev.lockstep.lab.history.History;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.host.LabException;
import dev.lockstep.lab.host.Waiting;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;

/** Runs one schedule on a new cluster. */
final class Trial {
  private final Schedule schedule;
  private final Procedure procedure;
  private final Observations observations = new Observations();
  private final StepNames stepNames = new StepNames(observations);
  private final Recorder recorder;
  private final Story story;
  private final Findings findings;
  private final Trigger trigger;
  private final EventOrder events = new EventOrder(this::onEvent);
  private final Scene scene;
  private final Injector injector;

  /** The first reason why the lab itself cannot go on. */
  private final CompletableFuture<Throwable> obstacle = new CompletableFuture<>();

  private volatile Schedule ran;
  private volatile Optional<Probes> probing = Optional.empty();
  private volatile CompletableFuture<?> separation = CompletableFuture.completedFuture(null);
  private CompletableFuture<?> performed = CompletableFuture.completedFuture(null);
  private volatile boolean over;

  Trial(Schedule schedule, Workspace workspace, Ports ports, Patience.Limits limits) {
    this.schedule = schedule;
    ran = Schedule.clean(schedule.operation());
    procedure = schedule.operation().newProcedure();
    Layout layout = procedure.layout();
    recorder = new Recorder(Map.of(Layout.TOPIC, layout.policy()));
    story = new Story(recorder);
    findings = new Findings(story);
    trigger = new Trigger(schedule);
    var patience =
        new Patience(
            limits,
            () -> over || workspace.isClosed() || obstacle.isDone() || findings.areConclusive());
    var cluster =
        new InProcessCluster(workspace, ports, layout.journalBytes(), events, this::onNodeFailed);
    scene = new Scene(layout, cluster, observations, recorder, patience, findings::add);
    injector = new Injector(scene, story, schedule.toString().hashCode());
  }

  Result run() {
    boolean audited = false;
    try {
      scene.setUp();
      procedure.prepare(scene);
      performUnderFaults();
      new Audit(scene).run();
      procedure.audit(scene);
      audited = true;
    } catch (RuntimeException e) {
      noteEarlyEnd(Futures.cause(e));
    } finally {
      close();
    }
    History history = recorder.history();
    findings.check(history, audited);
    return new Result(
        schedule,
        ran,
        trigger.steps(),
        findings.all(),
        Optional.ofNullable(obstacle.getNow(null))
            .map(
                cause ->
                    cause instanceof LabException
                        ? cause.getMessage()
                        : Throwables.getStackTraceAsString(cause)),
        observations.eventCount(),
        history.acknowledged().count(),
        story.lines(),
        story.trace());
  }

  private void performUnderFaults() {
    story.begin(schedule.operation().description() + ".");
    trigger.setArmed(true);
    try (var probes = new Probes(scene)) {
      probing = Optional.of(probes);
      performed =
          CompletableFuture.runAsync(
              () -> procedure.perform(scene), task -> Threads.start("explore-operation", task));
      while (awaitFault()) {
        injector.hold(probes);
        if (!trigger.hasPending() && !ran.side().equals(schedule.side()) && separation.isDone()) {
          ran = ran.withSide(schedule.side());
          injector.healIntoSplit(new TreeSet<>(schedule.side()), probes);
        } else {
          injector.heal();
        }
      }
      story.tell("The operation is complete, and the cluster is healthy.");
    }
  }

  /** False if the operation ends and the cluster comes to rest first. */
  private boolean awaitFault() {
    // It has time limits of its own.
    while (!scene
        .patience()
        .within(Waiting.PATIENCE, () -> injector.hasUnhealed() || performed.isDone())) {}
    if (!injector.hasUnhealed()) {
      performed.join();
      scene
          .patience()
          .until(
              "the cluster to be healthy",
              () ->
                  injector.hasUnhealed()
                      || (separation.isDone() && scene.isHealthy(scene.cluster().any())));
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
      List<Violation> violations = observations.observe(event);
      List<String> names = stepNames.of(event);
      names.forEach(story::note);
      story.tellOf(event, observations);
      violations.stream().filter(findings::add).forEach(this::followUp);
      if (!names.isEmpty()) {
        Optional<String> peer =
            event instanceof Event.Sent sent
                ? Optional.of(MemberIds.nameOf(sent.recipient()))
                : Optional.empty();
        trigger.due(names, peer, scene.cluster().running()).ifPresent(this::inject);
      }
    } catch (RuntimeException e) {
      obstacle.complete(e);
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
    if (Throwables.getCausalChain(cause).stream().anyMatch(Trial::isPortInUse)) {
      obstacle.complete(new LabException("Another program has taken a port of " + node, cause));
    } else if (procedure.removed().contains(node)
        && String.valueOf(cause.getMessage()).contains("removed from its cluster")) {
      story.tell(node + " learns that it is removed, and stops.");
    } else {
      scene.report(Checker.CRASH, node + " ended by itself: " + cause);
    }
  }

  /** The gRPC port is bound natively, and says so only in words. */
  private static boolean isPortInUse(Throwable cause) {
    return String.valueOf(cause.getMessage()).contains("Address already in use");
  }

  private void noteEarlyEnd(Throwable cause) {
    if (cause instanceof NoProgressException stuck) {
      scene.report(Checker.NO_PROGRESS, String.valueOf(stuck.getMessage()));
    } else if (!(cause instanceof CancellationException)) {
      obstacle.complete(cause);
    }
  }

  private void close() {
    over = true;
    // It ends at its next wait, and until then may write into the cluster's directory.
    Waiting.within(Waiting.PATIENCE, performed::isDone);
    try {
      scene.cluster().close();
    } catch (LabException e) {
      obstacle.complete(e);
    }
  }
}

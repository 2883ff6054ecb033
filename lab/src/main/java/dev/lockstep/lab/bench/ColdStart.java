package dev.lockstep.lab.bench;

import dev.lockstep.lab.bench.Experiment.Run;
import dev.lockstep.lab.driver.ProducerProfile;
import dev.lockstep.lab.driver.Topic;
import java.time.Duration;

/** How soon a new cluster takes a write, and how well it serves from then on. */
final class ColdStart {
  static final Experiment ALONE =
      new Experiment(Experiment.Type.START, ColdStart::measure, Workload.COLD_START);

  /** It reports the start too. */
  static final Experiment FIRST_MINUTE =
      new Experiment(Experiment.Type.START, ColdStart::firstMinute, Workload.FIRST_MINUTE);

  private ColdStart() {}

  static void measure(Run run) {
    afterStart(run, () -> {});
  }

  private static void firstMinute(Run run) {
    Duration minute = run.duration().multipliedBy(2);
    afterStart(
        run,
        () ->
            run.reportMillis(
                Workload.FIRST_MINUTE,
                Latency.pacedP99(run, Duration.ZERO, minute).acknowledged()));
  }

  private static void afterStart(Run run, Runnable next) {
    try (Topic topic = run.cluster().createTopic(1, run.system().topicSettings());
        var sender = new Sender(topic, ProducerProfile.ONE_IN_FLIGHT, Payloads.KIBIBYTE)) {
      sender.spread(1);
      run.reportMillis(Workload.COLD_START, System.nanoTime() - run.cluster().launchedAt());
      next.run();
      sender.readBack();
    }
  }
}

package dev.lockstep.lab.bench;

import dev.lockstep.lab.load.Sender;
import dev.lockstep.lab.load.Values;
import dev.lockstep.lab.system.Goal;
import dev.lockstep.lab.system.Topic;
import java.util.List;
import java.util.Map;
import org.HdrHistogram.Histogram;

/** The round trip of a lone record. */
final class OneInFlight implements Experiment {
  @Override
  public List<Workload> yields() {
    return List.of(Workload.SINGLE);
  }

  @Override
  public Needs needs() {
    return Needs.CLIENTS;
  }

  @Override
  public Map<Workload, Double> measure(Run run) {
    try (Topic topic = run.readyTopic(1);
        var sender = new Sender(topic, Goal.ONE_IN_FLIGHT, Values.KIBIBYTE)) {
      sender.spread(1);
      Histogram times = sender.oneAtATime(run.duration().dividedBy(6));
      sender.readBack();
      return Map.of(Workload.SINGLE, Experiment.millis(times.getValueAtPercentile(50)));
    }
  }
}

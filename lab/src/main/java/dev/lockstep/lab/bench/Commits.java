package dev.lockstep.lab.bench;

import com.google.common.base.Stopwatch;
import dev.lockstep.lab.bench.Experiment.Needs;
import dev.lockstep.lab.bench.Experiment.Run;
import dev.lockstep.lab.load.ReadCheck;
import dev.lockstep.lab.load.Values;
import dev.lockstep.lab.system.Topic;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** How many small transactions one producer gets through, one after another. */
final class Commits implements Experiment {
  private static final int PARTITIONS = 3;

  @Override
  public List<Workload> yields() {
    return List.of(Workload.TRANSACTIONS);
  }

  @Override
  public Needs needs() {
    return Needs.CLIENTS;
  }

  @Override
  public Map<Workload, Double> measure(Run run) {
    try (Topic topic = run.readyTopic(PARTITIONS);
        Topic.Committer committer = topic.committer()) {
      committer.commit(valuesOf(0));
      long timed = 0;
      Stopwatch clock = Stopwatch.createStarted();
      while (clock.elapsed().compareTo(run.duration().dividedBy(3)) < 0) {
        committer.commit(valuesOf(++timed));
      }
      double rate = Experiment.perSecond((double) timed, clock.elapsed());
      ReadCheck.readBack(topic, Values.KIBIBYTE, (timed + 1) * PARTITIONS);
      return Map.of(Workload.TRANSACTIONS, rate);
    }
  }

  private static List<byte[]> valuesOf(long transaction) {
    var values = new ArrayList<byte[]>();
    for (int partition = 0; partition < PARTITIONS; partition++) {
      var value = new byte[Values.KIBIBYTE.bytes()];
      Values.KIBIBYTE.fill(transaction * PARTITIONS + partition, value);
      values.add(value);
    }
    return values;
  }
}

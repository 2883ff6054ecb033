package dev.lockstep.client.producer;

import dev.lockstep.client.routing.Observers;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One record, as each observer in turn has seen and perhaps changed it. */
final class ObservedSend {
  private final List<ProducerObserver.Send> sends;
  private ProducerRecord record;

  private ObservedSend(ProducerRecord record, int observers) {
    this.record = record;
    this.sends = new ArrayList<>(observers);
  }

  static ObservedSend begin(List<ProducerObserver> observers, ProducerRecord record) {
    var observed = new ObservedSend(record, observers.size());
    Observers.tell(observers, observed::show);
    return observed;
  }

  private void show(ProducerObserver observer) {
    ProducerObserver.Send send = observer.sending(record);
    if (send != null) {
      sends.add(send);
      record = send.record();
    }
  }

  ProducerRecord record() {
    return record;
  }

  void ended(@Nullable Acknowledgement acknowledgement, @Nullable Throwable failure) {
    Observers.tell(sends, send -> send.ended(acknowledgement, failure));
  }
}

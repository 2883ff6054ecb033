package dev.lockstep.lab.compare;

import dev.lockstep.lab.history.Intent;
import dev.lockstep.lab.history.Recorder;
import dev.lockstep.lab.history.Write;
import dev.lockstep.lab.rig.Rig;
import dev.lockstep.lab.rig.Transactor;
import java.util.Optional;

/** Transactions of one record each. The record counts as acknowledged once it is committed. */
final class Dealings implements AutoCloseable {
  /** A record that is stored, in a transaction that is open. */
  record Open(Intent intent, long offset) {}

  private final Transactor transactor;
  private final Recorder recorder;

  Dealings(Rig rig, Recorder recorder) {
    this.recorder = recorder;
    transactor = rig.newTransactor("dealer");
  }

  Open open(String key) {
    Intent intent =
        recorder.intend("dealer", Rig.PARTITION, key, /* tombstone= */ false, Optional.empty());
    transactor.begin();
    return new Open(intent, transactor.store(intent));
  }

  void commit(Open open) {
    transactor.commit();
    recorder.settle(open.intent(), Write.Fate.ACKNOWLEDGED, open.offset());
  }

  void abort(Open open) {
    transactor.abort();
    recorder.settle(open.intent(), Write.Fate.NOT_WRITTEN, Write.NO_OFFSET);
  }

  @Override
  public void close() {
    transactor.close();
  }
}

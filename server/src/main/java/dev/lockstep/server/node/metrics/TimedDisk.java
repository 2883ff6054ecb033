package dev.lockstep.server.node.metrics;

import static io.prometheus.metrics.model.snapshots.Unit.nanosToSeconds;

import dev.lockstep.server.runtime.metrics.Instruments;
import dev.lockstep.server.storage.disk.Disk;
import io.prometheus.metrics.core.datapoints.CounterDataPoint;
import io.prometheus.metrics.core.datapoints.DistributionDataPoint;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;

/** Times the journal's writes as well as its fsyncs: with direct I/O, both wait for the device. */
final class TimedDisk {
  private final CounterDataPoint written;
  private final DistributionDataPoint writes;
  private final DistributionDataPoint syncs;

  TimedDisk(Instruments instruments) {
    written =
        instruments.counter(
            "lockstep_journal_written_bytes_total", "Bytes written to the journal.");
    writes = instruments.seconds("lockstep_journal_write_seconds", "Each write of the journal.");
    syncs = instruments.seconds("lockstep_journal_fsync_seconds", "Each fsync of the journal.");
  }

  Disk timed(Disk disk) {
    return new Disk() {
      @Override
      public long usableBytes(Path directory) {
        return disk.usableBytes(directory);
      }

      @Override
      public void write(Path file, FileChannel channel, ByteBuffer bytes, long position)
          throws IOException {
        int length = bytes.remaining();
        long start = System.nanoTime();
        disk.write(file, channel, bytes, position);
        writes.observe(nanosToSeconds(System.nanoTime() - start));
        written.inc(length);
      }

      @Override
      public void sync(Path file, FileChannel channel) throws IOException {
        long start = System.nanoTime();
        disk.sync(file, channel);
        syncs.observe(nanosToSeconds(System.nanoTime() - start));
      }

      @Override
      public void syncDirectory(Path directory) throws IOException {
        disk.syncDirectory(directory);
      }

      @Override
      public void rename(Path from, Path to) throws IOException {
        disk.rename(from, to);
      }

      @Override
      public void delete(Path file) throws IOException {
        disk.delete(file);
      }
    };
  }
}

package dev.lockstep.lab.host;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.lockstep.lab.support.Background;
import dev.lockstep.lab.support.LabException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;

/**
 * What the disk does with nothing in its way.
 *
 * @param megabytesPerSecond of three files written and synced at once, as three replicas are
 * @param syncMillis the mean time to append 4 KiB and sync it
 */
public record DiskSpeed(double megabytesPerSecond, double syncMillis) {
  private static final int BLOCK_BYTES = 4096;
  private static final int LARGE_WRITE_BYTES = 4 << 20;

  public static DiskSpeed measure(Workspace workspace, Duration duration) {
    try (Workspace.Lease lease = workspace.lease()) {
      Path directory = workspace.newDirectory("disk");
      List<Path> files = Stream.of("a", "b", "c").map(directory::resolve).toList();
      List<Double> rates =
          Background.map("disk", files, file -> syncsPerSecond(file, LARGE_WRITE_BYTES, duration));
      double bytesPerSecond = rates.stream().reduce(0.0, Double::sum) * LARGE_WRITE_BYTES;
      double small = syncsPerSecond(directory.resolve("small"), BLOCK_BYTES, duration.dividedBy(5));
      workspace.delete(directory);
      return new DiskSpeed(bytesPerSecond / 1e6, 1000 / small);
    }
  }

  private static double syncsPerSecond(Path file, int bytes, Duration duration) {
    var random = new byte[bytes];
    ThreadLocalRandom.current().nextBytes(random);
    ByteBuffer buffer =
        ByteBuffer.allocateDirect(bytes + BLOCK_BYTES).alignedSlice(BLOCK_BYTES).put(random).flip();
    try (FileChannel channel = open(file)) {
      long start = System.nanoTime();
      int syncs = 0;
      do {
        for (buffer.rewind(); buffer.hasRemaining(); ) {
          channel.write(buffer);
        }
        channel.force(/* metaData= */ false);
        syncs++;
      } while (System.nanoTime() - start < duration.toNanos());
      return syncs * 1e9 / (System.nanoTime() - start);
    } catch (IOException e) {
      throw new LabException("Cannot measure the disk", e);
    }
  }

  private static FileChannel open(Path file) throws IOException {
    try {
      var direct =
          (OpenOption)
              Class.forName("com.sun.nio.file.ExtendedOpenOption").getField("DIRECT").get(null);
      return FileChannel.open(file, CREATE_NEW, WRITE, direct);
    } catch (IOException
        | UnsupportedOperationException
        | ReflectiveOperationException noDirectIo) {
      Files.deleteIfExists(file);
      return FileChannel.open(file, CREATE_NEW, WRITE);
    }
  }
}

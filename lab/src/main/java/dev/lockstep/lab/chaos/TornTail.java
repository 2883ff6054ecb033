package dev.lockstep.lab.chaos;

import dev.lockstep.lab.host.DataFiles;
import dev.lockstep.lab.host.LabException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import java.util.List;
import java.util.SplittableRandom;

/** Leaves what a write may when power fails under it: some of its blocks, in any state. */
final class TornTail {
  private static final int BLOCK_BYTES = 4096;

  private TornTail() {}

  /** It only appends: what is in the file already may have been synced and acknowledged. */
  static void leaveIn(Path data, SplittableRandom random) {
    List<Path> segments = DataFiles.list(data.resolve("journal"), ".segment");
    try (var file = new RandomAccessFile(segments.get(segments.size() - 1).toFile(), "rw")) {
      long end = file.length();
      for (int blocks = random.nextInt(1, 5); blocks > 0; blocks--) {
        byte[] block = someBlock(file, end / BLOCK_BYTES, random);
        file.seek(file.length());
        file.write(block, 0, blocks > 1 ? BLOCK_BYTES : 512 * random.nextInt(1, 9));
      }
    } catch (IOException e) {
      throw new LabException("Cannot tear the journal in " + data, e);
    }
  }

  /** Zeros, noise, or an earlier block with its valid headers, as a disk may hold from before. */
  private static byte[] someBlock(RandomAccessFile file, long blocks, SplittableRandom random)
      throws IOException {
    var block = new byte[BLOCK_BYTES];
    int kind = random.nextInt(3);
    if (kind == 1) {
      random.nextBytes(block);
    } else if (kind == 2 && blocks > 0) {
      file.seek(random.nextLong(blocks) * BLOCK_BYTES);
      file.readFully(block);
    }
    return block;
  }
}

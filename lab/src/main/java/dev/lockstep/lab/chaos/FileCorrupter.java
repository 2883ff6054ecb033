package dev.lockstep.lab.chaos;

import dev.lockstep.lab.host.DataFiles;
import dev.lockstep.lab.host.Workspace;
import dev.lockstep.lab.support.LabException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import java.util.List;
import java.util.SplittableRandom;

/** Corrupts the files of a node that is not running. */
final class FileCorrupter {
  private static final int BLOCK_BYTES = 4096;

  private FileCorrupter() {}

  /** Returns the name of the file; nothing if there was none to corrupt. */
  static String flipBytes(Workspace workspace, Path data, SplittableRandom random) {
    List<Path> files =
        DataFiles.list(data, random.nextInt(3) > 0 ? ".segment" : ".sst").stream()
            .filter(file -> file.toFile().length() > 0 && !file.toString().contains("damaged"))
            .toList();
    if (files.isEmpty()) {
      return "";
    }
    Path chosen = files.get(random.nextInt(files.size()));
    try (Workspace.Lease lease = workspace.lease();
        var file = new RandomAccessFile(chosen.toFile(), "rw")) {
      // A journal of small sync batches is mostly padding.
      for (int left = 20; left > 0; left--) {
        long position = random.nextLong(file.length());
        file.seek(position);
        int flipped = file.read() ^ (1 << random.nextInt(Byte.SIZE));
        file.seek(position);
        file.write(flipped);
      }
    } catch (IOException e) {
      throw new LabException("Cannot flip bytes in " + chosen, e);
    }
    return chosen.getFileName().toString();
  }

  /**
   * Leaves what a write may when power fails under it: some of its blocks, in any state. It only
   * appends: what is in the file already may have been synced and acknowledged.
   */
  static void tearTail(Workspace workspace, Path data, SplittableRandom random) {
    List<Path> segments = DataFiles.list(data.resolve("journal"), ".segment");
    if (segments.isEmpty()) {
      return;
    }
    try (Workspace.Lease lease = workspace.lease();
        var file = new RandomAccessFile(segments.get(segments.size() - 1).toFile(), "rw")) {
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

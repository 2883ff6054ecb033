package dev.lockstep.cli.format;

import com.google.common.base.Utf8;
import com.google.common.primitives.Bytes;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Splits bytes into lines without decoding them, and hands each over as soon as its end arrives. A
 * line ends with LF, CRLF or the end of the input. A UTF-8 byte-order mark at the start is dropped.
 */
public final class LineReader {
  private static final byte[] UTF_8_MARK = {(byte) 0xef, (byte) 0xbb, (byte) 0xbf};
  private static final byte[] UTF_16LE_MARK = {(byte) 0xff, (byte) 0xfe};
  private static final byte[] UTF_16BE_MARK = {(byte) 0xfe, (byte) 0xff};
  private static final int MIB = 1 << 20;

  private final InputStream in;
  private final int maxLineBytes;
  private final byte[] buffer = new byte[64 << 10];
  private final ByteArrayOutputStream line = new ByteArrayOutputStream();
  private int position;
  private int limit;
  private boolean ended;
  private long lineNumber;
  private long bytesRead;

  public LineReader(InputStream in, int maxLineBytes) {
    this.in = in;
    this.maxLineBytes = maxLineBytes;
  }

  /** The line last returned or refused, counted from 1. */
  public long lineNumber() {
    return lineNumber;
  }

  public long bytesRead() {
    return bytesRead;
  }

  /** The next line without its ending, or null after the last. */
  public byte @Nullable [] next() throws IOException, BadLineException {
    if (!fill()) {
      return null;
    }
    lineNumber++;
    line.reset();
    boolean terminated = false;
    while (!terminated && fill()) {
      terminated = takeUpToNewline();
    }
    byte[] bytes = line.toByteArray();
    int from = lineNumber == 1 ? markLength(bytes) : 0;
    int to = bytes.length;
    if (!terminated && from == to) {
      return null;
    }
    if (to > from && bytes[to - 1] == '\r') {
      to--;
    }
    if (lineNumber == 1 && !terminated) {
      refuseTextSplitByCarriageReturns(Arrays.copyOf(bytes, to));
    }
    return to - from == bytes.length ? bytes : Arrays.copyOfRange(bytes, from, to);
  }

  private boolean takeUpToNewline() throws BadLineException {
    int end = position;
    while (end < limit && buffer[end] != '\n') {
      end++;
    }
    if (line.size() + (end - position) > maxLineBytes) {
      throw new BadLineException(
          "It is longer than " + maxLineBytes / MIB + " MiB, and no record is that large.");
    }
    line.write(buffer, position, end - position);
    boolean found = end < limit;
    position = found ? end + 1 : end;
    return found;
  }

  /** Never reads past the end twice: on a terminal that would take a second Ctrl-D. */
  private boolean fill() throws IOException {
    while (position == limit && !ended) {
      int count = in.read(buffer);
      ended = count < 0;
      position = 0;
      limit = Math.max(count, 0);
      bytesRead += limit;
    }
    return position < limit;
  }

  /** Some spreadsheets save text so. The whole file would pass for one record. */
  private static void refuseTextSplitByCarriageReturns(byte[] input) throws BadLineException {
    if (Bytes.contains(input, (byte) '\r') && Utf8.isWellFormed(input)) {
      throw new BadLineException(
          "The input's lines end with CR alone. Convert it with: tr '\\r' '\\n'.");
    }
  }

  private static int markLength(byte[] first) throws BadLineException {
    if (startsWith(first, UTF_16LE_MARK) || startsWith(first, UTF_16BE_MARK)) {
      throw new BadLineException(
          "The input is UTF-16. Save it as UTF-8, or convert it with: iconv -f UTF-16 -t UTF-8.");
    }
    return startsWith(first, UTF_8_MARK) ? UTF_8_MARK.length : 0;
  }

  private static boolean startsWith(byte[] bytes, byte[] prefix) {
    return bytes.length >= prefix.length
        && Arrays.equals(bytes, 0, prefix.length, prefix, 0, prefix.length);
  }
}

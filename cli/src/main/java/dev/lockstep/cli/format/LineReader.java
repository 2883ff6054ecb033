package dev.lockstep.cli.format;

import static org.apache.commons.io.ByteOrderMark.UTF_16BE;
import static org.apache.commons.io.ByteOrderMark.UTF_16LE;
import static org.apache.commons.io.ByteOrderMark.UTF_8;

import com.google.common.base.Utf8;
import com.google.common.primitives.Bytes;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import org.apache.commons.io.input.BOMInputStream;
import org.jspecify.annotations.Nullable;

/**
 * Splits bytes into lines without decoding them, and hands each over as soon as its end arrives. A
 * line ends with LF, CRLF or the end of the input. A UTF-8 byte-order mark at the start is dropped.
 */
public final class LineReader {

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
    byte[] bytes = lineNumber == 1 ? withoutByteOrderMark(line.toByteArray()) : line.toByteArray();
    if (bytes.length > 0 && bytes[bytes.length - 1] == '\r') {
      bytes = Arrays.copyOf(bytes, bytes.length - 1);
    } else if (bytes.length == 0 && !terminated) {
      return null;
    }
    if (lineNumber == 1 && !terminated) {
      refuseTextSplitByCarriageReturns(bytes);
    }
    return bytes;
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

  /** Not on the stream itself: reading ahead for a mark would delay a short first line. */
  private static byte[] withoutByteOrderMark(byte[] first) throws IOException, BadLineException {
    try (var in =
        BOMInputStream.builder()
            .setByteArray(first)
            .setByteOrderMarks(UTF_8, UTF_16LE, UTF_16BE)
            .get()) {
      if (in.hasBOM(UTF_16LE) || in.hasBOM(UTF_16BE)) {
        throw new BadLineException(
            "The input is UTF-16. Save it as UTF-8, or convert it with: iconv -f UTF-16 -t UTF-8.");
      }
      return in.readAllBytes();
    }
  }
}

package dev.lockstep.server.security.audit;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.primitives.Bytes;
import dev.lockstep.api.v1.ReadAuditLogResponse;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.wire.ApiException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.NoSuchFileException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a log page by page. A page token is a file's number and a position in it. */
final class AuditPages {
  /** Several times the longest line. */
  private static final int PAGE_BYTES = 1 << 20;

  private static final Pattern TOKEN = Pattern.compile("(\\d{1,8}):(\\d{1,18})");

  private AuditPages() {}

  static ReadAuditLogResponse read(AuditFiles log, Instant since, String pageToken)
      throws IOException {
    Matcher token = TOKEN.matcher(pageToken.isEmpty() ? "0:0" : pageToken);
    if (!token.matches()) {
      throw new ApiException(
          Reason.REASON_INVALID_REQUEST,
          "page_token must be empty, or the next_page_token of an answer.");
    }
    int number = Integer.parseInt(token.group(1));
    LocalDate firstDay = LocalDate.ofInstant(since, ZoneOffset.UTC);
    List<AuditFiles.File> rest =
        log.list().stream()
            .filter(file -> file.number() >= number && !file.day().isBefore(firstDay))
            .toList();
    ReadAuditLogResponse.Builder page = ReadAuditLogResponse.newBuilder();
    if (rest.isEmpty()) {
      return page.build();
    }
    AuditFiles.File file = rest.get(0);
    long position = file.number() == number ? Long.parseLong(token.group(2)) : 0;
    byte[] bytes = bytesAt(file, position);
    int whole = Bytes.lastIndexOf(bytes, (byte) '\n') + 1;
    String earliest = AuditLines.TIME.format(since);
    new String(bytes, 0, whole, UTF_8)
        .lines()
        .flatMap(line -> AuditLines.parse(line).stream())
        .filter(event -> event.getTime().compareTo(earliest) >= 0)
        .forEach(page::addEvents);
    if (bytes.length == PAGE_BYTES) {
      page.setNextPageToken(file.number() + ":" + (position + (whole > 0 ? whole : PAGE_BYTES)));
    } else if (rest.size() > 1) {
      page.setNextPageToken(rest.get(1).number() + ":0");
    }
    return page.build();
  }

  private static byte[] bytesAt(AuditFiles.File file, long position) throws IOException {
    try (FileChannel channel = FileChannel.open(file.path());
        InputStream input =
            Channels.newInputStream(channel.position(Math.min(position, channel.size())))) {
      return input.readNBytes(PAGE_BYTES);
    } catch (NoSuchFileException deletedForItsAge) {
      return new byte[0];
    }
  }
}

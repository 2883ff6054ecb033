package dev.lockstep.cli.format;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.io.PipedInputStream;
import java.io.PipedOutputStream;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LineReaderTest {
  private static final int LIMIT = 1 << 20;

  @ParameterizedTest
  @ValueSource(
      strings = {"a\n\nb\n", "a\n\nb", "a\r\n\r\nb\r\n", "a\r\n\nb\r", "\ufeffa\r\n\r\nb\r\n"})
  void everyWayToSaveAFileGivesTheSameLines(String file) throws Exception {
    assertThat(lines(new ByteArrayInputStream(file.getBytes(UTF_8)))).containsExactly("a", "", "b");
    assertThat(lines(oneByteAtATime(file.getBytes(UTF_8)))).containsExactly("a", "", "b");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "\ufeff"})
  void anEmptyFileHasNoLines(String file) throws Exception {
    assertThat(lines(new ByteArrayInputStream(file.getBytes(UTF_8)))).isEmpty();
  }

  @Test
  void otherBytesPassUnchanged() throws Exception {
    String line = "\0\u00ff\u00fe\r\u0080 \t";

    assertThat(lines(new ByteArrayInputStream((line + "\n").getBytes(ISO_8859_1))))
        .containsExactly(line);
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-16LE", "UTF-16BE"})
  void utf16IsRefusedByName(String charset) {
    var file = new ByteArrayInputStream("\ufeffa\nb\n".getBytes(Charset.forName(charset)));

    assertThatThrownBy(() -> lines(file)).hasMessageContainingAll("UTF-16", "iconv");
  }

  @Test
  void linesThatEndWithCarriageReturnsAloneAreNotTakenForOne() {
    var file = new ByteArrayInputStream("a\rb\r".getBytes(UTF_8));

    assertThatThrownBy(() -> lines(file)).hasMessageContaining("CR alone");
  }

  @Test
  void anEndlessLineIsRefusedAtTheLimit() {
    var endless =
        new InputStream() {
          @Override
          public int read() {
            return 'x';
          }

          @Override
          public int read(byte[] buffer, int offset, int length) {
            Arrays.fill(buffer, offset, offset + length, (byte) 'x');
            return length;
          }
        };
    var reader = new LineReader(endless, LIMIT);

    assertThatThrownBy(reader::next).hasMessageContaining("longer than 1 MiB");
    assertThat(reader.lineNumber()).isEqualTo(1);
  }

  @Test
  @Timeout(30)
  void aLineIsHandedOverBeforeMoreArrives() throws Exception {
    try (var keyboard = new PipedOutputStream()) {
      var reader = new LineReader(new PipedInputStream(keyboard), LIMIT);
      keyboard.write("a\n".getBytes(UTF_8));

      assertThat(reader.next()).asString(UTF_8).isEqualTo("a");
    }
  }

  private static List<String> lines(InputStream in) throws Exception {
    var reader = new LineReader(in, LIMIT);
    var lines = new ArrayList<String>();
    for (byte[] line = reader.next(); line != null; line = reader.next()) {
      lines.add(new String(line, ISO_8859_1));
    }
    return lines;
  }

  private static InputStream oneByteAtATime(byte[] bytes) {
    return new ByteArrayInputStream(bytes) {
      @Override
      public synchronized int read(byte[] buffer, int offset, int length) {
        return super.read(buffer, offset, 1);
      }
    };
  }
}

package dev.lockstep.cli.records;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.cli.terminal.ControlCharacters;
import dev.lockstep.cli.terminal.Terminal;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;

/** Many lines to stdout: exact bytes for a file or a pipe, and harmless text for a terminal. */
final class LineOutput {
  private final OutputStream out;
  private final boolean escape;

  LineOutput(Terminal terminal) {
    out = new BufferedOutputStream(terminal.stdout(), 64 << 10);
    escape = terminal.isStdoutTty();
  }

  void write(String line) {
    write(line.getBytes(UTF_8));
  }

  void write(byte[] line) {
    try {
      out.write(escape ? ControlCharacters.escape(new String(line, UTF_8)).getBytes(UTF_8) : line);
      out.write('\n');
    } catch (IOException e) {
      throw Terminal.writeFailure(e);
    }
  }

  void flush() {
    try {
      out.flush();
    } catch (IOException e) {
      throw Terminal.writeFailure(e);
    }
  }
}

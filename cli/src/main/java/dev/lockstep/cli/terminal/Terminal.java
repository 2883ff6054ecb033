package dev.lockstep.cli.terminal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.wire.UserText;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** The standard streams: results go to stdout, and everything else to stderr, all in UTF-8. */
public final class Terminal {
  private static final int FILE_TYPE_MASK = 0xf000;
  private static final int PIPE = 0x1000;
  private static final int SOCKET = 0xc000;

  /** Set by bin/lockstep, because Java cannot ask this of a single stream. */
  private static final String TERMINALS = System.getProperty("lockstep.terminals", "");

  /** Not {@code System.out}, which swallows errors: a full disk would pass for success. */
  private static final OutputStream STDOUT = new FileOutputStream(FileDescriptor.out);

  private static final PrintStream STDERR =
      new PrintStream(new FileOutputStream(FileDescriptor.err), true, UTF_8);

  private Terminal() {}

  public static boolean isOnStdin() {
    return TERMINALS.contains("stdin");
  }

  public static boolean isOnStdout() {
    return TERMINALS.contains("stdout");
  }

  public static boolean isOnStderr() {
    return TERMINALS.contains("stderr");
  }

  /** Unbuffered. Pass what it throws to {@link #writeFailure}. */
  public static OutputStream stdout() {
    return STDOUT;
  }

  /** Prints a result and ends the line. */
  public static void print(String result) {
    try {
      STDOUT.write((result + "\n").getBytes(UTF_8));
    } catch (IOException e) {
      throw writeFailure(e);
    }
  }

  /** Prints one line that is not a result. */
  public static void note(String message) {
    STDERR.println(ControlCharacters.escape(message));
  }

  /** Prints why the command fails. */
  public static void error(String message) {
    note("lockstep: " + UserText.withoutSecrets(message));
  }

  /** Prints to stderr as is, without ending the line. */
  public static void draw(String text) {
    STDERR.print(text);
  }

  /** Tells a reader that left from a write that failed. */
  public static RuntimeException writeFailure(IOException cause) {
    return stdoutIsPipe()
        ? new OutputClosedException()
        : new CommandFailure("Cannot write to stdout: " + cause.getMessage() + ".");
  }

  /** The message "Broken pipe" would tell as well, but only in English. */
  private static boolean stdoutIsPipe() {
    try {
      int type = (int) Files.getAttribute(Path.of("/dev/stdout"), "unix:mode") & FILE_TYPE_MASK;
      return type == PIPE || type == SOCKET;
    } catch (IOException unknown) {
      return false;
    }
  }
}

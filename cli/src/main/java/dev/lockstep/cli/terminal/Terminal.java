package dev.lockstep.cli.terminal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.wire.UserText;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import picocli.CommandLine.Model.CommandSpec;

/**
 * A command's standard streams and environment. Results go to stdout, and everything else to
 * stderr, all in UTF-8.
 *
 * @param stdout unbuffered; pass what it throws to {@link #writeFailure}
 * @param ttys the names of the streams that are interactive, such as "stdin,stderr"
 */
public record Terminal(
    InputStream stdin,
    OutputStream stdout,
    PrintStream stderr,
    String ttys,
    Map<String, String> environment) {
  private static final int FILE_TYPE_MASK = 0xf000;
  private static final int PIPE = 0x1000;
  private static final int SOCKET = 0xc000;

  /** The root command, which keeps the terminal for all its subcommands. */
  public interface Provider {
    Terminal terminal();
  }

  public static Terminal of(CommandSpec command) {
    return ((Provider) command.root().userObject()).terminal();
  }

  public static Terminal ofThisProcess() {
    return new Terminal(
        System.in,
        // Not System.out, which swallows errors: a full disk would pass for success.
        new FileOutputStream(FileDescriptor.out),
        new PrintStream(new FileOutputStream(FileDescriptor.err), true, UTF_8),
        // Set by bin/lockstep, because Java cannot ask this of a single stream.
        System.getProperty("lockstep.terminals", ""),
        System.getenv());
  }

  public boolean isStdinTty() {
    return ttys.contains("stdin");
  }

  public boolean isStdoutTty() {
    return ttys.contains("stdout");
  }

  boolean isStderrTty() {
    return ttys.contains("stderr");
  }

  /** An empty variable counts as unset. */
  public Optional<String> variable(String name) {
    return Optional.ofNullable(environment.get(name)).filter(value -> !value.isEmpty());
  }

  /** Prints a result and ends the line. */
  public void print(String result) {
    try {
      stdout.write((result + "\n").getBytes(UTF_8));
    } catch (IOException e) {
      throw writeFailure(e);
    }
  }

  /** Prints one line that is not a result. */
  public void note(String message) {
    stderr.println(ControlCharacters.escape(message));
  }

  /** Prints why the command fails. */
  public void error(String message) {
    note("lockstep: " + UserText.withoutSecrets(message));
  }

  /** Distinguishes a closed pipe from a failed write. */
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

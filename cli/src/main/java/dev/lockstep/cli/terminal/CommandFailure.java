package dev.lockstep.cli.terminal;

import dev.lockstep.wire.UserText;
import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** Ends a command with exit code 1 and one message, which names the cause and the remedy. */
public class CommandFailure extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public CommandFailure(String message) {
    super(message);
  }

  /** For example {@code Cannot read "orders.txt": there is no such file.} */
  public static CommandFailure cannot(String verb, Path file, IOException cause) {
    return new CommandFailure(
        "Cannot " + verb + " " + UserText.quote(file.toString()) + ": " + explain(cause) + ".");
  }

  /** The JDK's messages for these are only the file's name. */
  private static String explain(IOException cause) {
    if (cause instanceof NoSuchFileException) {
      return "there is no such file";
    } else if (cause instanceof AccessDeniedException) {
      return "permission denied";
    } else if (cause instanceof FileAlreadyExistsException) {
      return "a file is in the way";
    } else if (cause instanceof CharacterCodingException) {
      return "it is not UTF-8 text";
    } else if (cause instanceof FileSystemException known && known.getReason() != null) {
      return known.getReason();
    }
    return String.valueOf(cause.getMessage());
  }
}

package dev.lockstep.lab.support;

import java.io.IOException;

/** Turns an {@link IOException} into a {@link LabException} that says what could not be done. */
public final class Io {
  /** A file operation with a result. */
  public interface Call<T> {
    T call() throws IOException;
  }

  /** A file operation. */
  public interface Action {
    void run() throws IOException;
  }

  private Io() {}

  /** The task completes "Cannot ...". */
  public static <T> T call(String task, Call<T> call) {
    try {
      return call.call();
    } catch (IOException e) {
      throw new LabException("Cannot " + task, e);
    }
  }

  public static void run(String task, Action action) {
    try {
      action.run();
    } catch (IOException e) {
      throw new LabException("Cannot " + task, e);
    }
  }
}

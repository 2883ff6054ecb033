package dev.lockstep.lab.report;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The results of one lab command, in each form that it gives them. */
public interface Report {
  String toJson();

  /** For a terminal. */
  String toTable();

  String toHtml();

  default void writeTo(Path directory) throws IOException {
    Files.writeString(directory.resolve("results.json"), toJson() + "\n");
    Files.writeString(directory.resolve("report.html"), toHtml());
  }
}

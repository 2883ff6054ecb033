package dev.lockstep.cli.kubernetes;

import java.io.IOException;
import java.util.Map;
import java.util.Optional;

/** The Secrets of one namespace, each as its files by name. */
interface Secrets {
  Optional<Map<String, String>> read(String name) throws IOException;

  /** Makes a Secret that cannot change, so that of two who race only one succeeds. */
  void createImmutable(String name, Map<String, String> files) throws IOException;

  /** Creates the Secret or replaces its files, all at once. */
  void write(String name, Map<String, String> files) throws IOException;

  /** Tells Helm and Argo CD not to delete a Secret that the chart no longer renders. */
  void keep(String name) throws IOException;
}

package dev.lockstep.server.listener.http.console;

import dev.lockstep.server.LocalCluster;

/** The nodes and the browser that {@link ConsoleViewsTest} has started. */
abstract class WithConsole {
  /** The node that serves the page. */
  static final String NODE = "n2";

  static LocalCluster cluster;
  static Browser browser;

  final Activity activity = new Activity(cluster);

  void open(String link) {
    browser.open(cluster, NODE, link);
  }
}

package dev.lockstep.lab.driver.kafka;

import kafka.tools.StorageTool;

/** Formats several Kafka nodes in one JVM. The arguments are a cluster id and the config files. */
public final class KafkaFormat {
  private KafkaFormat() {}

  public static void main(String[] arguments) {
    for (int i = 1; i < arguments.length; i++) {
      String[] format = {"format", "--cluster-id=" + arguments[0], "--config=" + arguments[i]};
      if (StorageTool.execute(format, System.out) != 0) {
        System.exit(1);
      }
    }
  }
}

package dev.lockstep.lab.driver.lockstep;

import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.AccessAdmin;
import dev.lockstep.client.admin.AccessRule;
import dev.lockstep.lab.driver.Cluster;
import dev.lockstep.lab.host.Workspace;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;

/** An authority and the nodes' certificates, made by the script that the manual gives users. */
record Certificates(Path directory) {
  private static final String CALLER = "lab";

  static Certificates issue(Workspace workspace, Path directory) {
    String script = LockstepCluster.LAUNCHER.resolveSibling("../deploy/certificates.sh").toString();
    workspace.run(script, directory.toString(), "authority");
    Cluster.NODES.forEach(
        node -> workspace.run(script, directory.toString(), "node", node, "127.0.0.1"));
    return new Certificates(directory);
  }

  List<String> flagsOf(String node) {
    return List.of(
        "--tls-ca=" + file("ca.crt"),
        "--tls-cert=" + file(node + ".crt"),
        "--tls-key=" + file(node + ".key"));
  }

  /** With a token and rules, so that each call is checked as an application's would be. */
  Lockstep.Builder authenticate(Supplier<Lockstep.Builder> client) {
    String node = Cluster.NODES.get(0);
    try (Lockstep first =
        client
            .get()
            .tls(file("ca.crt"))
            .certificate(file(node + ".crt"), file(node + ".key"))
            .build()) {
      AccessAdmin access = first.admin().access();
      access.grant(CALLER, AccessRule.onTopic(AccessRule.Right.ADMIN, "lab-").asPrefix());
      access.grant(CALLER, AccessRule.onTransactionalId(AccessRule.Right.WRITE, "").asPrefix());
      access.grant(CALLER, AccessRule.onCluster(AccessRule.Right.READ));
      return client.get().tls(file("ca.crt")).token(access.createToken(CALLER).secret());
    }
  }

  private Path file(String name) {
    return directory.resolve(name).toAbsolutePath();
  }
}

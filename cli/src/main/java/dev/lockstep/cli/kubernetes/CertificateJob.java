package dev.lockstep.cli.kubernetes;

import java.io.IOException;
import java.net.URISyntaxException;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;

/**
 * Makes and renews the chart's certificates from inside Kubernetes. A template cannot: where it is
 * only rendered, it does not see what it made before.
 */
@Command(name = "certificate-job")
public final class CertificateJob implements Callable<Integer> {
  @Option(names = "--name", required = true, description = "The StatefulSet's name.")
  private String name = "";

  @Option(names = "--create-authority", description = "Create the authority if there was none.")
  private boolean createAuthority;

  @Option(
      names = "--pods",
      description = "How many pods get a certificate. With 0, none is issued.")
  private int pods;

  @Option(names = "--dns-name", description = "A name of each pod, which replaces {pod}.")
  private List<String> dnsNames = new ArrayList<>();

  @Option(names = "--days", description = "How long a certificate lasts.")
  private int days;

  @Option(names = "--label", description = "A label of each Secret.")
  private Map<String, String> labels = new HashMap<>();

  @Option(names = "--host", defaultValue = "${env:KUBERNETES_SERVICE_HOST}", required = true)
  private String host = "";

  @Option(names = "--port", defaultValue = "${env:KUBERNETES_SERVICE_PORT}", required = true)
  private int port;

  public static void main(String[] arguments) {
    System.exit(new CommandLine(new CertificateJob()).execute(arguments));
  }

  @Override
  public Integer call() {
    try {
      var secrets = new ApiServerSecrets(host, port, labels);
      var release = new ReleaseCertificates(secrets, name, Instant.now(), System.out::println);
      if (createAuthority) {
        release.ensureAuthority();
      }
      if (pods > 0) {
        release.issue(subjectsOfPods(), Duration.ofDays(days));
      }
      return ExitCode.OK;
    } catch (IOException | GeneralSecurityException | URISyntaxException e) {
      System.err.println(e.getMessage());
      return ExitCode.SOFTWARE;
    }
  }

  private Map<String, Subject> subjectsOfPods() {
    var subjects = new HashMap<String, Subject>();
    for (int i = 0; i < pods; i++) {
      String pod = name + "-" + i;
      List<String> names = dnsNames.stream().map(each -> each.replace("{pod}", pod)).toList();
      subjects.put(pod, new Subject(pod, names, true));
    }
    return subjects;
  }
}

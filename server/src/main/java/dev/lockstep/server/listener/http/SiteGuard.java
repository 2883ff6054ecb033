package dev.lockstep.server.listener.http;

import static dev.lockstep.api.v1.Reason.REASON_PERMISSION_DENIED;

import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableList;
import com.google.common.net.HostAndPort;
import com.google.common.net.InetAddresses;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;
import java.util.Collection;
import java.util.Set;
import java.util.stream.Collectors;

/** Keeps the pages of other sites from using a browser that can reach this node. */
public final class SiteGuard {
  /** Nobody can register a name that ends in one of these. */
  private static final ImmutableList<String> PRIVATE_SUFFIXES =
      ImmutableList.of(".localhost", ".internal", ".svc", ".cluster.local");

  private final Set<String> hosts;

  /** The hosts are the names, beyond the private ones, under which the node is known. */
  public SiteGuard(Collection<String> hosts) {
    this.hosts = hosts.stream().map(Ascii::toLowerCase).collect(Collectors.toUnmodifiableSet());
  }

  /** Throws {@link ApiException} if the request may be the work of another site. */
  void check(Route route, Request request) {
    switch (route.kind()) {
      case FILE -> {}
      case PAGE -> {
        // Prometheus may know the node by any name.
        if (isFromBrowser(request)) {
          checkHost(request);
        }
      }
      case SIGN_IN, READ, CHANGE -> {
        checkHost(request);
        checkSameOrigin(request);
      }
    }
  }

  /** A script can change these headers, but can make a browser drop neither. */
  private static boolean isFromBrowser(Request request) {
    return request.header("Accept-Language").isPresent()
        || request.header("User-Agent").filter(agent -> agent.startsWith("Mozilla/")).isPresent();
  }

  /**
   * Against DNS rebinding, where a site points its own name at the node and so is of the same
   * origin. With TLS, the browser finds that the certificate is not for that name.
   */
  private void checkHost(Request request) {
    String host = request.header("Host").orElse("");
    if (!request.isSecure() && !isOwn(host)) {
      throw refuse(
          request,
          "This node has no TLS, and does not know itself as %s. Use its address, or add the name to its http-hosts."
              .formatted(UserText.quote(host)));
    }
  }

  private boolean isOwn(String header) {
    String host;
    try {
      host = Ascii.toLowerCase(HostAndPort.fromString(header).getHost());
    } catch (IllegalArgumentException malformed) {
      return false;
    }
    return InetAddresses.isInetAddress(host)
        || !host.contains(".")
        || PRIVATE_SUFFIXES.stream().anyMatch(host::endsWith)
        || hosts.contains(host);
  }

  /**
   * Browsers say where a request comes from only over TLS and to loopback. But they never post JSON
   * to another origin without its consent, which this port does not give.
   */
  private static void checkSameOrigin(Request request) {
    String site = request.header("Sec-Fetch-Site").orElse("none");
    if (!site.equals("same-origin") && !site.equals("none")) {
      throw refuse(request, "The request comes from the page of another site.");
    }
    String type = request.header("Content-Type").orElse("");
    if (request.isPost() && !Ascii.toLowerCase(type).matches("application/json(;.*)?")) {
      throw refuse(request, "Send the request as application/json.");
    }
  }

  private static ApiException refuse(Request request, String message) {
    return request.audited(new ApiException(REASON_PERMISSION_DENIED, message));
  }
}

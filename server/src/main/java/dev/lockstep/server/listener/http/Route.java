package dev.lockstep.server.listener.http;

import java.io.IOException;

/**
 * What the HTTP port does for one method on one path.
 *
 * @param path if it ends in {@code /*}, it stands for everything below
 */
public record Route(String method, String path, Kind kind, Handler handler) {
  /** It says how a route is guarded, and how many requests it serves at once. */
  public enum Kind {
    /**
     * A part of the console's page, which is the same for everyone. A browser loads many at once.
     */
    FILE(64),
    /** For Prometheus and scripts: a pair of servers, and a person or two. */
    PAGE(4),
    /** Signs in or out. */
    SIGN_IN(4),
    READ(8),
    /** An administrative change. */
    CHANGE(4);

    private final int maxCalls;

    Kind(int maxCalls) {
      this.maxCalls = maxCalls;
    }

    int maxCalls() {
      return maxCalls;
    }
  }

  /** It may take its time, and is called by several threads at once. */
  public interface Handler {
    Response handle(Request request) throws IOException;
  }

  /** For callers that may read the cluster. */
  public static Route page(String path, Endpoint page) {
    return new Route("GET", path, Kind.PAGE, request -> page.render(PageAuth.authorize(request)));
  }

  /** As the audit log has it. */
  public String name() {
    return method + " " + path;
  }
}

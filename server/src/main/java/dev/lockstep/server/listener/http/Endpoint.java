package dev.lockstep.server.listener.http;

import dev.lockstep.server.security.Session;
import java.io.IOException;

/** What one path answers. It may take its time, and is called by several threads at once. */
public interface Endpoint {
  Response render(Session session) throws IOException;
}

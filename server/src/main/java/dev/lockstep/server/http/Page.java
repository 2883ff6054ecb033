package dev.lockstep.server.http;

import java.io.IOException;

/** What one path answers. It may take its time, and is called by several threads at once. */
public interface Page {
  Reply render() throws IOException;
}

package dev.lockstep.lab.limits;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.common.base.Stopwatch;
import com.google.common.base.Strings;
import com.google.common.util.concurrent.Uninterruptibles;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.lockstep.lab.support.Io;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.InetSocketAddress;
import java.net.URI;
import java.time.Duration;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;

/** Serves an OpenID Connect provider's keys on loopback, in the largest document, bit by bit. */
final class SlowProvider implements AutoCloseable {
  private static final int DOCUMENT_BYTES = 512 << 10;
  private static final int PIECES = 64;

  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final HttpServer server;
  private final byte[] document;
  private final AtomicInteger abandoned = new AtomicInteger();
  private volatile Duration pace;

  SlowProvider(URI address, JwtIssuer issuer, Duration perDownload) {
    pace = perDownload;
    document = Strings.padEnd(issuer.keys().toString(), DOCUMENT_BYTES, ' ').getBytes(US_ASCII);
    server =
        Io.call(
            "serve the provider's keys",
            () ->
                HttpServer.create(new InetSocketAddress(address.getHost(), address.getPort()), 0));
    server.setExecutor(threads);
    server.createContext("/", this::serve);
    server.start();
  }

  /** For the downloads that begin from now on. */
  void take(Duration perDownload) {
    pace = perDownload;
  }

  /** How many downloads a node has given up. */
  int abandoned() {
    return abandoned.get();
  }

  private void serve(HttpExchange exchange) {
    Duration perPiece = pace.dividedBy(PIECES);
    Stopwatch time = Stopwatch.createStarted();
    int pieceBytes = DOCUMENT_BYTES / PIECES;
    try (exchange) {
      exchange.sendResponseHeaders(HttpURLConnection.HTTP_OK, DOCUMENT_BYTES);
      for (int piece = 0; piece < PIECES; piece++) {
        Uninterruptibles.sleepUninterruptibly(
            perPiece.multipliedBy(piece + 1L).minus(time.elapsed()));
        exchange.getResponseBody().write(document, piece * pieceBytes, pieceBytes);
        exchange.getResponseBody().flush();
      }
    } catch (IOException closed) {
      abandoned.incrementAndGet();
    }
  }

  @Override
  public void close() {
    server.stop(0);
    threads.shutdown();
  }
}

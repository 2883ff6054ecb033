package dev.lockstep.lab.limits;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import dev.lockstep.lab.support.Io;
import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;

/** HTTP/1.1 by hand, since the JDK's client can neither choose its address nor stop halfway. */
final class HttpConnection implements AutoCloseable {
  /** A larger file than any other of the console. */
  static final String LARGE_FILE = "/console/lib/uplot/dist/uPlot.esm.js";

  private static final String LENGTH = "content-length:";
  private static final String COOKIE = "set-cookie:";

  /** So many answers overflow the buffers of both ends. */
  private static final int UNREAD_ANSWERS = 2000;

  /** The cookie is as a request would give it, and empty if none is set. */
  record Answer(int status, String cookie, String body) {
    /** Whether its route has had too many callers. */
    boolean isBusy() {
      return status == 503 && body.contains("Too many are asking");
    }

    JsonNode json() {
      Checks.expect(status == 200, "a page, but got " + this);
      return Io.call("parse a page", () -> new ObjectMapper().readTree(body));
    }
  }

  private final Socket socket;
  private final InputStream input;

  HttpConnection(Socket connected) {
    socket = connected;
    input = new BufferedInputStream(Io.call("read a connection", socket::getInputStream));
  }

  /** It asks for the page again and again, and reads nothing. */
  static HttpConnection stalledOn(NodePorts ports, String path) {
    var connection = new HttpConnection(ports.connectWithSmallBuffer(NodePorts.HTTP));
    connection.send(get(path).repeat(UNREAD_ANSWERS));
    return connection;
  }

  static String get(String path) {
    return get(path, "127.0.0.1");
  }

  static String get(String path, String host) {
    return "GET %s HTTP/1.1\r\nHost: %s\r\n\r\n".formatted(path, host);
  }

  /** The JSON is ASCII, with single quotes in place of double ones. */
  static String post(String path, String json) {
    return "POST %s HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: %s\r\n\r\n%s"
        .formatted(path, json.length(), json.replace('\'', '"'));
  }

  static String signIn(String token) {
    return post("/api/sign-in", "{'token': '" + token + "'}");
  }

  static String withCookie(String cookie, String request) {
    return request.replaceFirst("\r\n", "\r\nCookie: " + cookie + "\r\n");
  }

  Answer exchange(String request) {
    send(request);
    return receive();
  }

  void send(String text) {
    Io.run("send a request", () -> socket.getOutputStream().write(text.getBytes(US_ASCII)));
  }

  boolean hasAnswer() {
    return Io.call("read a connection", input::available) > 0;
  }

  Answer receive() {
    return Io.call(
        "read an answer",
        () -> {
          int status = Integer.parseInt(Splitter.on(' ').splitToList(readLine()).get(1));
          int length = 0;
          String cookie = "";
          for (String header = readLine(); !header.isEmpty(); header = readLine()) {
            if (Ascii.toLowerCase(header).startsWith(LENGTH)) {
              length = Integer.parseInt(header.substring(LENGTH.length()).strip());
            } else if (Ascii.toLowerCase(header).startsWith(COOKIE)) {
              cookie = header.substring(COOKIE.length(), header.indexOf(';')).strip();
            }
          }
          return new Answer(status, cookie, new String(input.readNBytes(length), UTF_8));
        });
  }

  private String readLine() throws IOException {
    var line = new StringBuilder();
    for (int next = input.read(); next != '\n'; next = input.read()) {
      if (next < 0) {
        throw new EOFException("The node has closed the connection");
      }
      line.append((char) next);
    }
    return line.toString().strip();
  }

  /** Waits for the node's next byte, or for the end. The time tells a timeout of the lab's own. */
  boolean endsWithoutMore() {
    try {
      return input.read() < 0;
    } catch (IOException reset) {
      return true;
    }
  }

  /** It reads nothing: a write fails once the node has reset the connection. */
  boolean isReset() {
    try {
      socket.getOutputStream().write(' ');
      return false;
    } catch (IOException reset) {
      return true;
    }
  }

  @Override
  public void close() {
    Io.run("close a connection", socket::close);
  }
}

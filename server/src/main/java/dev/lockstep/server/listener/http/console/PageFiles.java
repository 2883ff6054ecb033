package dev.lockstep.server.listener.http.console;

import static java.net.HttpURLConnection.HTTP_NOT_FOUND;
import static java.net.HttpURLConnection.HTTP_OK;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.ImmutableMap;
import com.google.common.hash.Hashing;
import com.google.common.io.Resources;
import com.google.protobuf.ByteString;
import dev.lockstep.server.listener.http.Request;
import dev.lockstep.server.listener.http.Response;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.util.Base64;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The page's own files and its libraries' WebJars, from the class path. */
final class PageFiles {
  static final String PREFIX = "/console/";

  private static final String OWN = "dev/lockstep/server/listener/http/console/";

  /** No part of it is "..". */
  private static final Pattern PATH =
      Pattern.compile(
          "(?:lib/(?<library>lit-html|uplot)/)?(?<file>[\\w/-]{1,100}(?:\\.[a-z]+)?\\.(?<type>js|css|svg))");

  private static final Pattern IMPORT_MAP =
      Pattern.compile("<script type=\"importmap\">(.*?)</script>", Pattern.DOTALL);

  private static final ImmutableMap<String, String> TYPES =
      ImmutableMap.of("js", "text/javascript", "css", "text/css", "svg", "image/svg+xml");

  private PageFiles() {}

  /** Only the node's scripts run, they talk only to the node, and only templates become markup. */
  static Response index() throws IOException {
    String page = Resources.toString(Resources.getResource(OWN + "index.html"), UTF_8);
    String importMap = IMPORT_MAP.matcher(page).results().findFirst().orElseThrow().group(1);
    String hash =
        Base64.getEncoder().encodeToString(Hashing.sha256().hashString(importMap, UTF_8).asBytes());
    return new Response(HTTP_OK, "text/html; charset=utf-8", ByteString.copyFromUtf8(page))
        .with(
            "Content-Security-Policy",
            Response.CONTENT_SECURITY_POLICY
                + "; script-src 'self' 'sha256-%s'".formatted(hash)
                + "; style-src 'self'; img-src 'self'; connect-src 'self'"
                + "; require-trusted-types-for 'script'; trusted-types lit-html");
  }

  static Response file(Request request) throws IOException {
    Matcher path = PATH.matcher(request.uri().getPath().substring(PREFIX.length()));
    URL found = path.matches() ? locate(path.group("library"), path.group("file")) : null;
    return found == null
        ? Response.text(HTTP_NOT_FOUND, "The console has no such file.")
        : new Response(
            HTTP_OK,
            TYPES.get(path.group("type")) + "; charset=utf-8",
            ByteString.copyFrom(Resources.toByteArray(found)));
  }

  private static @Nullable URL locate(@Nullable String library, String file) throws IOException {
    return PageFiles.class
        .getClassLoader()
        .getResource((library == null ? OWN : rootOf(library)) + file);
  }

  private static String rootOf(String library) throws IOException {
    var pom = new Properties();
    try (InputStream in =
        Resources.getResource("META-INF/maven/org.webjars.npm/" + library + "/pom.properties")
            .openStream()) {
      pom.load(in);
    }
    return "META-INF/resources/webjars/%s/%s/".formatted(library, pom.getProperty("version"));
  }
}

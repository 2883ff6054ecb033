package dev.lockstep.server.listener.http;

import static dev.lockstep.api.v1.Right.RIGHT_READ;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Ascii;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import java.util.Base64;

/** Admits to a page the callers that may read the cluster. */
final class PageAuth {
  /** Has a browser ask for a name and a password. The password is the token. */
  static final String CHALLENGE = "Basic realm=\"Lockstep: give a token as the password\"";

  private static final String BASIC = "basic ";

  private PageAuth() {}

  /** Throws {@link ApiException} if the caller is refused. */
  static Session authorize(Request request) {
    return request.authorize(
        request.header("Authorization").map(PageAuth::asBearer), Permission.onCluster(RIGHT_READ));
  }

  private static String asBearer(String authorization) {
    if (!Ascii.toLowerCase(authorization).startsWith(BASIC)) {
      return authorization;
    }
    try {
      String pair =
          new String(
              Base64.getDecoder().decode(authorization.substring(BASIC.length()).strip()), UTF_8);
      return "Bearer " + pair.substring(pair.indexOf(':') + 1);
    } catch (IllegalArgumentException notBase64) {
      return authorization;
    }
  }
}

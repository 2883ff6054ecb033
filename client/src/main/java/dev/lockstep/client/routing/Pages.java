package dev.lockstep.client.routing;

import com.google.protobuf.Message;
import java.util.function.Function;

/** Internal: puts an answer together from its pages. */
public final class Pages {
  private Pages() {}

  /**
   * Adds each page to the builder, whose lists then have all the items.
   *
   * @param page makes the call with a token, which is empty at first
   */
  public static <A extends Message, B extends Message.Builder> B merge(
      B whole, Function<String, A> page, Function<A, String> nextToken) {
    String token = "";
    do {
      A answer = page.apply(token);
      whole.mergeFrom(answer);
      token = nextToken.apply(answer);
    } while (!token.isEmpty());
    return whole;
  }
}

package dev.lockstep.server.listener.http.console;

import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;
import static java.net.HttpURLConnection.HTTP_OK;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import com.google.protobuf.MessageOrBuilder;
import com.google.protobuf.Struct;
import com.google.protobuf.util.JsonFormat;
import com.google.protobuf.util.Values;
import dev.lockstep.server.listener.http.Request;
import dev.lockstep.server.listener.http.Response;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;
import java.io.IOException;
import java.net.URI;
import java.net.URLDecoder;

/** Protobuf's JSON mapping. A request is a POST's body, or else the parameters of the query. */
final class JsonCodec {
  /** Room for the reset of a group in every partition of a topic with the longest name. */
  private static final int MAX_BODY_BYTES = 2 << 20;

  private static final JsonFormat.Printer PRINTER =
      JsonFormat.printer().omittingInsignificantWhitespace().includingDefaultValueFields();

  private JsonCodec() {}

  static Response encode(MessageOrBuilder answer) throws IOException {
    return new Response(
        HTTP_OK, "application/json", ByteString.copyFromUtf8(PRINTER.print(answer)));
  }

  static <Q extends Message> Q decode(Request request, Q type) throws IOException {
    return decode(request, type, MAX_BODY_BYTES);
  }

  @SuppressWarnings("unchecked") // A message's builder builds its own type.
  static <Q extends Message> Q decode(Request request, Q type, int maxBytes) throws IOException {
    Message.Builder decoded = type.newBuilderForType();
    try {
      String json = request.isPost() ? request.body(maxBytes) : jsonOf(request.uri());
      JsonFormat.parser().merge(json, decoded);
    } catch (InvalidProtocolBufferException | IllegalArgumentException malformed) {
      throw new ApiException(
          REASON_INVALID_REQUEST,
          "The request is malformed: " + UserText.quote(String.valueOf(malformed.getMessage())));
    }
    return (Q) decoded.build();
  }

  /** The mapping takes a string for a number, a truth value or a constant too. */
  private static String jsonOf(URI uri) throws InvalidProtocolBufferException {
    Struct.Builder fields = Struct.newBuilder();
    Splitter.on('&')
        .omitEmptyStrings()
        .withKeyValueSeparator('=')
        .split(Strings.nullToEmpty(uri.getRawQuery()))
        .forEach(
            (name, value) -> fields.putFields(name, Values.of(URLDecoder.decode(value, UTF_8))));
    return PRINTER.print(fields);
  }
}

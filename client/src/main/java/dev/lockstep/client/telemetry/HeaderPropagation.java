package dev.lockstep.client.telemetry;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Lists;
import dev.lockstep.client.records.Header;
import dev.lockstep.wire.Limits;
import io.opentelemetry.context.Context;
import io.opentelemetry.context.propagation.TextMapGetter;
import io.opentelemetry.context.propagation.TextMapPropagator;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A context in a record's headers: values are UTF-8, and of a repeated name the last counts. */
record HeaderPropagation(TextMapPropagator propagator) implements TextMapGetter<List<Header>> {
  Context extract(Context base, List<Header> headers) {
    return headers.isEmpty() ? base : propagator.extract(base, headers, this);
  }

  /**
   * The headers with the context, in place of any that they were forwarded with. Where there is no
   * room for it, they stay as they are.
   */
  List<Header> inject(Context context, List<Header> headers) {
    Map<String, String> fields = new LinkedHashMap<>();
    propagator.inject(context, fields, (unused, key, value) -> fields.put(key, value));
    var all = new ArrayList<>(headers);
    // A state that was left over would be taken for that of the new parent.
    all.removeIf(
        header ->
            fields.containsKey(header.key())
                || (header.key().equals("tracestate") && fields.containsKey("traceparent")));
    fields.forEach((key, value) -> all.add(new Header(key, value.getBytes(UTF_8))));
    return all.size() > Limits.MAX_HEADERS_PER_RECORD ? headers : all;
  }

  @Override
  @SuppressWarnings("deprecation") // An application's older OpenTelemetry requires it.
  public Iterable<String> keys(List<Header> headers) {
    return Lists.transform(headers, Header::key);
  }

  @Override
  public @Nullable String get(@Nullable List<Header> headers, String key) {
    byte[] last = null;
    if (headers != null) {
      for (Header header : headers) {
        if (header.key().equals(key)) {
          last = header.value();
        }
      }
    }
    return last == null ? null : new String(last, UTF_8);
  }
}

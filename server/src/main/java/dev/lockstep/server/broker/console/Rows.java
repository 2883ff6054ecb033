package dev.lockstep.server.broker.console;

import static dev.lockstep.api.v1.Reason.REASON_INVALID_REQUEST;

import com.google.common.primitives.Ints;
import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor.JavaType;
import com.google.protobuf.Message;
import dev.lockstep.internal.console.Paging;
import dev.lockstep.internal.console.ViewRequest;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.UserText;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/** One page of a table, filtered and sorted as a request says. */
record Rows<T extends Message>(List<T> page, Paging paging) {
  static final int PAGE_SIZE = 50;

  /**
   * Rows that the request does not tell apart keep their order. A page beyond the last is the last.
   */
  static <T extends Message> Rows<T> of(List<T> all, ViewRequest request) {
    String filter = request.getFilter().toLowerCase(Locale.ROOT);
    List<T> kept =
        all.stream()
            .filter(row -> filter.isEmpty() || contains(row, filter))
            .collect(Collectors.toCollection(ArrayList::new));
    if (!kept.isEmpty() && !request.getSort().isEmpty()) {
      Comparator<Message> order = by(fieldOf(kept.get(0), request.getSort()));
      kept.sort(request.getDescending() ? order.reversed() : order);
    }
    int page =
        Ints.constrainToRange(request.getPage(), 0, Math.max(0, kept.size() - 1) / PAGE_SIZE);
    return new Rows<>(
        kept.subList(page * PAGE_SIZE, Math.min(kept.size(), (page + 1) * PAGE_SIZE)),
        Paging.newBuilder().setPage(page).setPageSize(PAGE_SIZE).setTotal(kept.size()).build());
  }

  private static boolean contains(Message row, String filter) {
    return row.getAllFields().values().stream()
        .anyMatch(
            value ->
                value instanceof Message part
                    ? contains(part, filter)
                    : value instanceof String text
                        && text.toLowerCase(Locale.ROOT).contains(filter));
  }

  private static FieldDescriptor fieldOf(Message row, String name) {
    return row.getDescriptorForType().getFields().stream()
        .filter(field -> field.getJsonName().equals(name))
        .filter(field -> !field.isRepeated() && field.getJavaType() != JavaType.MESSAGE)
        .findFirst()
        .orElseThrow(
            () ->
                new ApiException(
                    REASON_INVALID_REQUEST,
                    "The table cannot be sorted by " + UserText.quote(name) + "."));
  }

  private static Comparator<Message> by(FieldDescriptor field) {
    return field.getJavaType() == JavaType.STRING
        ? Comparator.comparing(row -> (String) row.getField(field))
        : Comparator.comparingDouble(row -> numberIn(row, field));
  }

  /** What is unknown counts as the largest, since it may be. */
  private static double numberIn(Message row, FieldDescriptor field) {
    Object value = row.getField(field);
    if (field.hasPresence() && !row.hasField(field)) {
      return Double.POSITIVE_INFINITY;
    } else if (value instanceof EnumValueDescriptor constant) {
      return constant.getNumber();
    }
    return value instanceof Number number ? number.doubleValue() : 0;
  }
}

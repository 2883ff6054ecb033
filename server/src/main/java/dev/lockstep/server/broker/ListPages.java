package dev.lockstep.server.broker;

import com.google.common.base.Strings;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.MessageLite;
import dev.lockstep.api.v1.DescribeGroupResponse;
import dev.lockstep.api.v1.DescribeTransactionResponse;
import dev.lockstep.api.v1.FetchOffsetsResponse;
import dev.lockstep.api.v1.GroupSummary;
import dev.lockstep.api.v1.ListGroupsResponse;
import dev.lockstep.wire.Limits;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import java.util.function.Function;

/**
 * Cuts the answers about groups and transactions, which long names can make larger than a gRPC
 * message. A token is the key of the last item given, so a change between two pages makes no other
 * item be skipped or repeated.
 */
final class ListPages {
  /** Leaves room for the tokens, and for the item that crosses it. */
  private static final int PAGE_BYTES = Limits.MAX_GRPC_MESSAGE_BYTES - (64 << 10);

  /** The token is empty if no item follows. */
  record Slice<T>(List<T> items, String nextToken) {}

  private ListPages() {}

  static ListGroupsResponse after(String token, ListGroupsResponse whole) {
    var slice = slice(token, whole.getGroupsList(), GroupSummary::getName, 0);
    return ListGroupsResponse.newBuilder()
        .addAllGroups(slice.items())
        .setNextPageToken(slice.nextToken())
        .build();
  }

  static FetchOffsetsResponse after(String token, FetchOffsetsResponse whole) {
    var slice =
        slice(
            token,
            whole.getOffsetsList(),
            each -> keyOf(each.getPosition().getTopic(), each.getPosition().getPartition()),
            0);
    return FetchOffsetsResponse.newBuilder()
        .addAllOffsets(slice.items())
        .setNextPageToken(slice.nextToken())
        .build();
  }

  static DescribeGroupResponse after(String token, DescribeGroupResponse whole) {
    DescribeGroupResponse.Builder page =
        DescribeGroupResponse.newBuilder().setProtocol(whole.getProtocol());
    if (token.isEmpty()) {
      page.addAllMembers(whole.getMembersList());
    }
    var slice =
        slice(
            token,
            whole.getPartitionsList(),
            each -> keyOf(each.getTopic(), each.getPartition()),
            page.build().getSerializedSize());
    return page.addAllPartitions(slice.items()).setNextPageToken(slice.nextToken()).build();
  }

  static DescribeTransactionResponse after(String token, DescribeTransactionResponse whole) {
    var slice =
        slice(
            token,
            whole.getPartitionsList(),
            each -> keyOf(each.getTopic(), each.getPartition()),
            0);
    return whole.toBuilder()
        .clearPartitions()
        .addAllPartitions(slice.items())
        .setNextPageToken(slice.nextToken())
        .build();
  }

  /** The items after the token, ordered by key, that fit beside the bytes already used. */
  static <T extends MessageLite> Slice<T> slice(
      String token, List<T> all, Function<T, String> keyOf, int usedBytes) {
    var byKey = new TreeMap<String, List<T>>();
    all.forEach(
        item -> byKey.computeIfAbsent(keyOf.apply(item), absent -> new ArrayList<>()).add(item));
    var items = new ArrayList<T>();
    int bytes = usedBytes;
    for (var entry : byKey.tailMap(token, /* inclusive= */ false).entrySet()) {
      for (T item : entry.getValue()) {
        items.add(item);
        bytes += CodedOutputStream.computeMessageSize(1, item);
      }
      if (bytes > PAGE_BYTES && !entry.getKey().equals(byKey.lastKey())) {
        return new Slice<>(items, entry.getKey());
      }
    }
    return new Slice<>(items, "");
  }

  /** Sorts by topic and then by number, since a space comes before any character of a name. */
  private static String keyOf(String topic, int partition) {
    return topic + ' ' + Strings.padStart(Integer.toString(partition), 10, '0');
  }
}

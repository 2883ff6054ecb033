package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_GROUP;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.Right.RIGHT_READ;

import dev.lockstep.api.v1.FetchCutOffsetsResponse;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.server.security.Caller;
import dev.lockstep.wire.Coordination;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One page of the offsets at a cut: those of a coordinator, from one of its rows on. */
record CutOffsetPage(int coordinator, int firstRow) {
  private static final Pattern TOKEN = Pattern.compile("(\\d{1,2})/(\\d{1,9})");

  /** Leaves room in a message for the envelopes of the smallest rows. */
  private static final int PAGE_BYTES = 1 << 20;

  static CutOffsetPage of(String token) {
    Matcher parts = TOKEN.matcher(token.isEmpty() ? "0/0" : token);
    if (!parts.matches() || Integer.parseInt(parts.group(1)) >= Coordination.COORDINATORS) {
      throw ApiErrors.badPageToken();
    }
    return new CutOffsetPage(Integer.parseInt(parts.group(1)), Integer.parseInt(parts.group(2)));
  }

  /** The rows have each group's together. */
  FetchCutOffsetsResponse read(List<OffsetRow> rows, Caller caller) {
    FetchCutOffsetsResponse.Builder page = FetchCutOffsetsResponse.newBuilder();
    int next = firstRow;
    int bytes = 0;
    while (next < rows.size() && bytes < PAGE_BYTES) {
      var group = FetchCutOffsetsResponse.Group.newBuilder().setName(rows.get(next).getGroup());
      // A hidden group is passed whole, so that it counts once.
      boolean hidden = !caller.mayDescribe(RESOURCE_KIND_GROUP, group.getName());
      for (;
          next < rows.size()
              && rows.get(next).getGroup().equals(group.getName())
              && (hidden || bytes < PAGE_BYTES);
          next++) {
        OffsetRow row = rows.get(next);
        bytes += row.getSerializedSize();
        if (caller.may(RIGHT_READ, RESOURCE_KIND_TOPIC, row.getPosition().getTopic())) {
          group
              .addPositions(row.getPosition())
              .addMetadata(row.getKafka().getMetadata())
              .addDeleteChecks(BackedUpOffsets.deleteCheckOf(row));
        }
      }
      if (group.getPositionsCount() == 0) {
        continue;
      }
      if (hidden) {
        page.setHiddenGroups(page.getHiddenGroups() + 1);
      } else {
        page.addGroups(group);
      }
    }
    if (next < rows.size()) {
      page.setNextPageToken(coordinator + "/" + next);
    } else if (coordinator + 1 < Coordination.COORDINATORS) {
      page.setNextPageToken((coordinator + 1) + "/0");
    }
    return page.build();
  }
}

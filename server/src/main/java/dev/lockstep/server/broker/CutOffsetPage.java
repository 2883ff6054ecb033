package dev.lockstep.server.broker;

import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_GROUP;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.Right.RIGHT_READ;

import dev.lockstep.api.v1.FetchCutOffsetsResponse;
import dev.lockstep.api.v1.Position;
import dev.lockstep.internal.state.OffsetRow;
import dev.lockstep.server.security.Caller;
import dev.lockstep.wire.Coordination;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One page of the offsets at a cut: those of a coordinator, from one of its rows on. */
record CutOffsetPage(int coordinator, int firstRow) {
  private static final Pattern TOKEN = Pattern.compile("(\\d{1,2})/(\\d{1,9})");

  /** The largest group on top of these still fits a message. */
  private static final int ROWS = 1024;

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
    while (next < rows.size() && next - firstRow < ROWS) {
      var group = FetchCutOffsetsResponse.Group.newBuilder().setName(rows.get(next).getGroup());
      for (; next < rows.size() && rows.get(next).getGroup().equals(group.getName()); next++) {
        Position position = rows.get(next).getPosition();
        if (caller.may(RIGHT_READ, RESOURCE_KIND_TOPIC, position.getTopic())) {
          group.addPositions(position);
        }
      }
      if (group.getPositionsCount() == 0) {
        continue;
      }
      if (caller.mayDescribe(RESOURCE_KIND_GROUP, group.getName())) {
        page.addGroups(group);
      } else {
        page.setHiddenGroups(page.getHiddenGroups() + 1);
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

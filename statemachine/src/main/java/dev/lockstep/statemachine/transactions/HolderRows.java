package dev.lockstep.statemachine.transactions;

import com.google.common.collect.SetMultimap;
import com.google.common.collect.TreeMultimap;
import dev.lockstep.internal.state.HolderRow;
import dev.lockstep.internal.state.Participant;
import dev.lockstep.internal.state.ParticipantRow;
import dev.lockstep.statemachine.replica.CommandLevels;
import dev.lockstep.statemachine.store.Keys;
import dev.lockstep.statemachine.store.RowCursor;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The rows of a coordinator's transactional ids. The later participants of a large transaction have
 * rows of their own, so that adding one does not rewrite all the others.
 */
public final class HolderRows {
  private static final char TRANSACTIONAL_ID = 't';
  private static final char PARTICIPANT = 'q';

  /** Replicas must agree on it. Below level 3 all participants are in the holder's row. */
  private static final int MAX_INLINE_PARTICIPANTS = 32;

  private final Map<String, HolderRow> byId = new HashMap<>();

  /** Sorted, so that a replica that has read them from its rows has them in the same order. */
  private final SetMultimap<String, Participant> laterParticipants =
      TreeMultimap.create(
          Comparator.<String>naturalOrder(),
          Comparator.comparing(Participant::getTopic)
              .thenComparing(Participant::getTopicId)
              .thenComparingInt(Participant::getPartition));

  public HolderRows(RowCursor rows) {
    rows.forEach(TRANSACTIONAL_ID, HolderRow.parser(), row -> byId.put(idOf(row), row));
    rows.forEach(
        PARTICIPANT,
        ParticipantRow.parser(),
        row -> laterParticipants.put(row.getTransactionalId(), row.getParticipant()));
  }

  /** As it is stored: see {@link #whole}. */
  public Optional<HolderRow> find(String id) {
    return Optional.ofNullable(byId.get(id));
  }

  /** As they are stored: see {@link #whole}. */
  public List<HolderRow> all() {
    return List.copyOf(byId.values());
  }

  /** The row with all its participants. */
  public HolderRow whole(HolderRow row) {
    return laterParticipants.containsKey(idOf(row))
        ? row.toBuilder().addAllParticipants(laterParticipants.get(idOf(row))).build()
        : row;
  }

  int size() {
    return byId.size();
  }

  boolean hasParticipant(HolderRow row, Participant participant) {
    return row.getParticipantsList().contains(participant)
        || laterParticipants.containsEntry(idOf(row), participant);
  }

  int participantCount(HolderRow row) {
    return row.getParticipantsCount() + laterParticipants.get(idOf(row)).size();
  }

  void addParticipant(HolderRow.Builder row, Participant participant, ApplyContext context) {
    if (context.level() < CommandLevels.V3
        || row.getParticipantsCount() < MAX_INLINE_PARTICIPANTS) {
      put(row.addParticipants(participant), context);
      return;
    }
    String id = row.getCurrent().getTransactionalId();
    laterParticipants.put(id, participant);
    context
        .rows()
        .put(
            keyOf(id, participant),
            ParticipantRow.newBuilder().setTransactionalId(id).setParticipant(participant).build());
  }

  HolderRow put(HolderRow.Builder changed, ApplyContext context) {
    HolderRow row = changed.setUsedMs(context.timeMs()).build();
    String id = idOf(row);
    byId.put(id, row);
    context.rows().put(Keys.of(TRANSACTIONAL_ID, id), row);
    if (!isOpen(row)) {
      laterParticipants.removeAll(id).forEach(each -> context.rows().delete(keyOf(id, each)));
    }
    return row;
  }

  /** Its transaction must not be open. */
  void remove(HolderRow row, ApplyContext context) {
    byId.remove(idOf(row));
    context.rows().delete(Keys.of(TRANSACTIONAL_ID, idOf(row)));
  }

  public static boolean isOpen(HolderRow row) {
    return row.getParticipantsCount() > 0;
  }

  static String idOf(HolderRow row) {
    return row.getCurrent().getTransactionalId();
  }

  /** No name has a control character. */
  private static byte[] keyOf(String id, Participant participant) {
    return Keys.of(
        PARTICIPANT,
        String.join(
            "\0",
            id,
            participant.getTopic(),
            participant.getTopicId(),
            Integer.toString(participant.getPartition())));
  }
}

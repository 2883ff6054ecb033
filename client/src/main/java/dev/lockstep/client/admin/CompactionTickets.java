package dev.lockstep.client.admin;

import java.util.List;

/**
 * The rounds of compaction that one call asked for.
 *
 * @param tickets by partition; a round has run once {@link TopicStatus.Compaction#completedTicket}
 *     is at least its ticket
 */
public record CompactionTickets(Topic topic, List<Long> tickets) {
  public CompactionTickets {
    tickets = List.copyOf(tickets);
  }
}

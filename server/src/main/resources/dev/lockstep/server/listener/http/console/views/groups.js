import { html } from 'lit-html';
import { get } from '../api.js';
import { count, counted, duration } from '../format.js';
import { groupLink } from '../ui/links.js';
import { UNKNOWN, badge, card, heading, known, notice, onlyIf } from '../ui/parts.js';
import { filterBox, table } from '../ui/table.js';

/** A group that is further behind is marked. */
export const LATE_MS = 60_000;

/** @type {Record<GroupSummary['protocol'], string>} */
export const PROTOCOLS = {
  GROUP_PROTOCOL_UNSPECIFIED: '–',
  GROUP_PROTOCOL_NATIVE: 'gRPC',
  GROUP_PROTOCOL_KAFKA_CLASSIC: 'Kafka, classic',
  GROUP_PROTOCOL_KAFKA_CONSUMER: 'Kafka, KIP-848',
};

/** @param {GroupSummary} group */
export function groupBadge({ members, lagMs, unknownLags, blockedPartitions, missedDeletes }) {
  if (missedDeletes > 0) return badge('bad', 'missed a delete');
  if (blockedPartitions > 0) return badge('warn', 'waits for a transaction');
  if (members === 0) return badge('plain', 'no members');
  if (unknownLags > 0) return badge('warn', 'lag unknown');
  return Number(lagMs) > LATE_MS ? badge('warn', 'behind') : badge('good', 'active');
}

/**
 * The sum lacks the partitions whose lag is unknown.
 * @param {GroupSummary} group
 */
export function groupLag({ lag, unknownLags }) {
  if (unknownLags === 0) return count(lag);
  return Number(lag) > 0 ? `at least ${count(lag)}` : UNKNOWN;
}

/** @type {import('../ui/table.js').Column<GroupSummary>[]} */
const COLUMNS = [
  { label: 'Group', sort: 'name', look: 'wide', cell: ({ name }) => groupLink(name) },
  { label: 'State', cell: groupBadge },
  { label: 'Protocol', sort: 'protocol', cell: ({ protocol }) => PROTOCOLS[protocol] },
  { label: 'Members', sort: 'members', look: 'number', cell: ({ members }) => count(members) },
  { label: 'Partitions', sort: 'partitions', look: 'number', cell: ({ partitions }) => count(partitions) },
  { label: 'Lag', sort: 'lag', look: 'number', cell: groupLag },
  { label: 'Time behind', sort: 'lagMs', look: 'number', cell: ({ lagMs }) => known(lagMs, duration) },
];

/** @type {View} */
export async function groupsView({ place, signal }) {
  const order = place.listing('lag', true);
  const { groups, paging, incomplete } = await get('groups', order, signal);
  return {
    title: 'Groups',
    content: html`
      ${heading('Consumer groups')}
      ${onlyIf(incomplete, notice('warn', 'Some coordinators have no leader, so groups may be missing here.'))}
      ${card(
        incomplete ? 'Known groups' : counted(paging.total, 'group'),
        table({
          rows: groups,
          key: (group) => group.name,
          columns: COLUMNS,
          empty: incomplete ? 'Which groups there are is unknown.' : 'There is no group that you may see.',
          listing: { place, paging, order },
        }),
        filterBox(place, 'Filter groups'),
      )}
    `,
  };
}

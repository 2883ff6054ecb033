import { html } from 'lit-html';
import { resetGroup } from '../actions/group.js';
import { get } from '../api.js';
import { count, duration } from '../format.js';
import { actionButton } from '../ui/action.js';
import { charts } from '../ui/charts.js';
import { partitionLink, partitionName, recordsLink, transactionLink } from '../ui/links.js';
import { badge, card, faint, heading, known, onlyIf, tiles } from '../ui/parts.js';
import { filterBox, table } from '../ui/table.js';
import { LATE_MS, PROTOCOLS, groupBadge, groupLag } from './groups.js';

/** @type {View} */
export async function groupView({ place, signal }) {
  const [, name] = place.path;
  const order = place.listing('lag', true);
  const [group, history] = await Promise.all([
    get('group', { name, ...order }, signal),
    get('history', { group: name }, signal),
  ]);
  const { summary, members, paging } = group;
  const actions = onlyIf(group.mayReset && group.topics.length > 0, actionButton(resetGroup(group)));
  return {
    title: name,
    content: html`
      ${heading(name, { section: 'Groups', beside: groupBadge(summary), actions })}
      ${tiles([
        ['Lag', groupLag(summary)],
        ['Time behind', known(summary.lagMs, duration), Number(summary.lagMs) > LATE_MS ? 'warn' : 'plain'],
        ['Members', count(summary.members)],
        ['Partitions', count(summary.partitions)],
        ['Protocol', PROTOCOLS[summary.protocol]],
      ])}
      ${card('Partitions', partitionsTable(group, { place, paging, order }), filterBox(place, 'Filter by topic or owner'))}
      ${card(
        'Members',
        membersTable(members),
        onlyIf(members.length < summary.members, faint(`${members.length} of ${count(summary.members)}, by lag`)),
      )}
      ${charts(history, ['Consumer lag'])}
    `,
  };
}

/**
 * @param {GroupView} group
 * @param {import('../ui/table.js').Listing} listing
 */
function partitionsTable({ partitions, members }, listing) {
  const names = new Map(members.map(({ member }) => [member.memberId, member.name]));
  /** @param {GroupPartition} row */
  const ownerOf = ({ owner }) =>
    owner ? html`${names.get(owner)} <small class="faint">${owner}</small>` : faint('nobody');
  /** @param {GroupPartition} row */
  const offsetOf = (row) =>
    row.offset === undefined ? faint('none') : recordsLink(row, row.offset, count(row.offset));
  return table({
    rows: partitions,
    key: partitionName,
    listing,
    empty: 'The group reads no topic.',
    columns: [
      { label: 'Partition', sort: 'topic', cell: partitionLink },
      { label: 'Owner', sort: 'owner', look: 'wide', cell: ownerOf },
      { label: 'Offset', look: 'number', cell: offsetOf },
      { label: 'End', look: 'number', cell: ({ highWatermark }) => known(highWatermark, count) },
      { label: 'Lag', sort: 'lag', look: 'number', cell: ({ lag }) => known(lag, count) },
      { label: 'Time behind', sort: 'lagMs', look: 'number', cell: ({ lagMs }) => known(lagMs, duration) },
      { label: 'Note', cell: noteOn },
    ],
  });
}

/** @param {GroupPartition} row */
function noteOn({ missedDelete, blockedBy, lagMs }) {
  if (missedDelete) return html`${badge('bad', 'missed a delete')} Reset it to the earliest offset.`;
  if (blockedBy === undefined) return onlyIf(Number(lagMs) > LATE_MS, badge('warn', 'behind'));
  return html`${badge('warn', 'waits for')} ${blockedBy ? transactionLink(blockedBy) : 'a transaction'}`;
}

/** @param {MemberRow[]} members */
function membersTable(members) {
  return table({
    rows: members,
    key: ({ member }) => member.memberId,
    empty: 'The group has no members, so nobody consumes its records.',
    columns: [
      { label: 'Name', look: 'wide', cell: ({ member }) => html`${member.name || '–'} ${faint(member.host)}` },
      { label: 'Id', look: 'wide', cell: ({ member }) => member.memberId },
      { label: 'Topics', look: 'wide', cell: ({ member }) => member.topics.join(', ') },
      { label: 'Partitions', look: 'number', cell: ({ partitions }) => count(partitions) },
      { label: 'Lag', look: 'number', cell: ({ lag }) => known(lag, count) },
    ],
  });
}

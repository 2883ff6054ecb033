// The panel of one partition.

import { html } from 'lit-html';
import { moveLeader, verifyPartitions } from '../actions/partition.js';
import { get } from '../api.js';
import { count, size, time } from '../format.js';
import { linkTo } from '../place.js';
import { actionButton } from '../ui/action.js';
import { loadPanel } from '../ui/panel.js';
import { badge, facts, known, notice, onlyIf } from '../ui/parts.js';
import { table } from '../ui/table.js';
import { offsetOf } from './partitions.js';
import { STATES, diagnose, stateBadge } from './troubles.js';

/**
 * Undefined unless the link asks for it.
 * @param {TopicView} topic
 * @param {Visit} visit
 */
export function partitionPanel(topic, { place, signal }) {
  const { partition } = place.query;
  if (partition === undefined) return undefined;
  const { name } = topic.summary;
  return loadPanel('partition', `${name}/${partition}`, async () =>
    details(await get('partition', { name, partition }, signal), topic),
  );
}

/**
 * @param {PartitionRow} row
 * @param {TopicView} topic
 */
function details(row, { mayRead, mayAdmin }) {
  const { topic, partition, status } = row;
  const trouble = diagnose(row);
  const records = linkTo(['topics', topic, 'records'], { in: partition });
  return html`
    ${trouble && notice(STATES[row.state][0], html`${trouble.cause} ${trouble.remedy}`)}
    ${facts([
      ['State', stateBadge(row)],
      ['Leader', row.leader || 'none'],
      ['Preferred leader', status.preferredLeader],
      ['Term', count(status.term)],
      ['Start offset', offsetOf(row, 'startOffset')],
      ['End offset', offsetOf(row, 'endOffset')],
      ['Size', known(row.bytes, size)],
      ['Failures tolerated', status.failuresTolerated],
    ])}
    <h3>Replicas</h3>
    ${table({
      rows: status.replicas,
      key: (replica) => replica.node,
      columns: [
        { label: 'Node', cell: ({ node }) => node },
        { label: 'State', cell: (replica) => stateOf(replica, row.leader) },
        { label: 'End', look: 'number', cell: ({ endOffset }) => known(endOffset, count) },
        { label: 'Behind', look: 'number', cell: ({ lag }) => known(row.leader ? lag : undefined, count) },
        { label: 'Last repair', cell: ({ lastRepair }) => (lastRepair ? time(lastRepair.mendedAtMs) : '–') },
      ],
    })}
    <div class="actions">
      ${onlyIf(mayRead, html`<a class="button" href=${records}>Browse records</a>`)}
      ${onlyIf(mayAdmin && row.leader && status.replicas.length > 1, actionButton(moveLeader(row)))}
      ${onlyIf(mayAdmin, actionButton(verifyPartitions(topic, [partition])))}
    </div>
  `;
}

/**
 * @param {Replica} replica
 * @param {string} leader
 */
function stateOf({ node, damage, endOffset, inSync }, leader) {
  if (damage) return badge('bad', 'damaged');
  if (endOffset === undefined) return badge('bad', 'no answer');
  if (node === leader) return badge('good', 'leads');
  return inSync ? badge('good', 'in sync') : badge('warn', 'not in sync');
}

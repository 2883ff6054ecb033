// A topic's partitions: a map of them all, and a page of them in a table.

import { html } from 'lit-html';
import { count, size } from '../format.js';
import { Place, go } from '../place.js';
import { UNKNOWN, badge, card, known, onlyIf } from '../ui/parts.js';
import { table } from '../ui/table.js';
import { STATES, stateBadge } from './troubles.js';

/** Beyond it, a cell stands for several partitions, and shows the worst. */
const MAX_CELLS = 512;

/**
 * @param {TopicView} topic
 * @param {Place} place
 */
export function partitionsCard({ partitions, states, paging }, place) {
  const toggle = (/** @type {{target: HTMLInputElement}} */ { target }) =>
    go(place.with({ troubled: target.checked || undefined, page: undefined }));
  /** @type {import('../ui/table.js').Column<PartitionRow>[]} */
  const columns = [
    {
      label: 'Partition',
      sort: 'partition',
      cell: ({ partition }) => html`<a href=${place.with({ partition })}>${partition}</a>`,
    },
    { label: 'State', sort: 'state', cell: stateBadge },
    { label: 'Leader', sort: 'leader', cell: ({ leader }) => leader || '–' },
    { label: 'Replicas', cell: ({ status }) => status.replicas.map(replicaBadge) },
    { label: 'Start', look: 'number', cell: (row) => offsetOf(row, 'startOffset') },
    { label: 'End', look: 'number', cell: (row) => offsetOf(row, 'endOffset') },
    { label: 'Size', sort: 'bytes', look: 'number', cell: ({ bytes }) => known(bytes, size) },
  ];
  return card(
    'Partitions',
    html`
      ${onlyIf(states.length > paging.pageSize, map(states))}
      ${table({
        rows: partitions,
        key: (row) => row.partition,
        columns,
        empty: 'Every partition is healthy.',
        listing: { place, paging, order: place.listing('partition') },
      })}
    `,
    html`<label
      ><input type="checkbox" .checked=${Boolean(place.query.troubled)} @change=${toggle} /> Hide healthy</label
    >`,
  );
}

/**
 * Without a leader, the replicas that answer may be any distance behind.
 * @param {PartitionRow} row
 * @param {'startOffset' | 'endOffset'} which
 */
export const offsetOf = ({ leader, status }, which) => (leader ? known(status[which], count) : UNKNOWN);

/** @param {Replica} replica */
function replicaBadge({ node, inSync, damage }) {
  if (damage) return badge('bad', `${node} damaged`);
  return inSync ? badge('plain', node) : badge('warn', `${node} not in sync`);
}

/**
 * For the eye and the pointer. The table has the same for the keyboard.
 * @param {PartitionState[]} states
 */
function map(states) {
  const severity = (/** @type {number} */ number) => Object.keys(STATES).indexOf(states[number]);
  const perCell = Math.ceil(states.length / MAX_CELLS);
  const cells = [];
  for (let first = 0; first < states.length; first += perCell) {
    const numbers = states.slice(first, first + perCell).map((_, index) => first + index);
    const partition = numbers.reduce((worst, number) => (severity(number) > severity(worst) ? number : worst));
    const [tone, label] = STATES[states[partition]];
    const title = `${perCell > 1 ? `${first} to ${numbers.at(-1)}` : first}: ${label}`;
    cells.push(html`<i class=${tone} title=${title} @click=${() => go(Place.current().with({ partition }))}></i>`);
  }
  return html`<div class="map" aria-hidden="true">${cells}</div>`;
}

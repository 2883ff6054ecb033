// <search-results .query=${...}>: runs a search for as long as it is in the page, and shows what it finds.

import { html, render } from 'lit-html';
import { count, counted, preciseTime, size } from '../format.js';
import { Place } from '../place.js';
import { card, faint, notice, onlyIf } from '../ui/parts.js';
import { table } from '../ui/table.js';
import { NO_KEY, TOMBSTONE, excerpt } from './payload.js';
import { Search } from './search.js';

const MAX_FAILURES_SHOWN = 3;

class SearchResults extends HTMLElement {
  /** @type {Search | undefined} */
  #search;

  /**
   * Only the first counts: another query gets another element.
   * @param {{request: SearchRequest, isTail: boolean}} query
   */
  set query({ request, isTail }) {
    this.#search ??= new Search(request, isTail, () => this.#search && render(results(this.#search), this));
  }

  connectedCallback() {
    this.#search?.start();
  }

  disconnectedCallback() {
    this.#search?.stop();
  }
}

customElements.define('search-results', SearchResults);

/** @param {{partition: number, record: StoredRecord}} found */
export const recordLink = ({ partition, record: { offset } }) =>
  html`<a href=${Place.current().with({ record: `${partition}-${offset}` })}>${offset}</a>`;

/** @type {import('../ui/table.js').Column<FoundRecord>[]} */
const COLUMNS = [
  { label: 'Offset', cell: recordLink },
  { label: 'Partition', cell: ({ partition }) => partition },
  { label: 'Timestamp (UTC)', cell: ({ record }) => preciseTime(record.timestampMs) },
  { label: 'Key', cell: ({ record, keyBytes }) => excerpt(record.key, NO_KEY, keyBytes) },
  { label: 'Value', cell: ({ record, valueBytes }) => excerpt(record.value, TOMBSTONE, valueBytes) },
  { label: 'Headers', look: 'number', cell: ({ headers }) => headers },
  { label: 'Size', look: 'number', cell: ({ keyBytes, valueBytes }) => size(keyBytes + valueBytes) },
];

/** @param {Search} search */
function results(search) {
  const { records, problem, isRunning, isComplete, isTail } = search;
  const label = isTail ? (isRunning ? 'Pause' : 'Resume') : isRunning ? 'Stop' : 'Load more';
  const toggle = html`<button @click=${() => (search.isRunning ? search.stop() : search.start())}>${label}</button>`;
  return html`
    ${problem && notice('bad', problem)} ${unreadable(search.failures)}
    ${onlyIf(search.hasSkipped, notice('plain', 'Records come faster than they can be shown, so some are left out.'))}
    ${card(
      'Records',
      html`
        ${table({
          rows: records,
          key: ({ partition, record }) => `${partition} ${record.offset}`,
          columns: COLUMNS,
          empty: isComplete ? 'No record was found.' : 'No record so far.',
        })}
        ${onlyIf(!isTail && !isComplete, html`<div class="pager">${toggle}</div>`)}
      `,
      html`<span role="status">${faint(progressOf(search))}</span>${onlyIf(isTail, toggle)}`,
    )}
  `;
}

/** @param {Search} search */
function progressOf({ records, scanned, isTail, isRunning, isComplete }) {
  if (isTail) return isRunning ? 'Following' : 'Paused';
  const state = isRunning ? 'Reading…' : isComplete ? 'That is all.' : 'There is more.';
  return `Showing ${count(records.length)} of ${count(scanned)} read. ${state}`;
}

/** @param {Record<string, string>} failures */
function unreadable(failures) {
  const causes = Object.entries(failures).map(([partition, cause]) => `Partition ${partition}: ${cause}`);
  const shown = causes.slice(0, MAX_FAILURES_SHOWN).join(' ');
  return onlyIf(
    causes.length > 0,
    notice('warn', `${counted(causes.length, 'partition')} could not be read. ${shown}`),
  );
}

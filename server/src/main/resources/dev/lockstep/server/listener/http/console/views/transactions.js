import { html } from 'lit-html';
import { abortTransaction } from '../actions/transaction.js';
import { get } from '../api.js';
import { count, counted, duration } from '../format.js';
import { actionButton } from '../ui/action.js';
import { COORDINATORS, groupLink, partitionLink, partitionName, recordsLink, transactionLink } from '../ui/links.js';
import { badge, card, faint, heading, known, notice, onlyIf, tiles } from '../ui/parts.js';
import { filterBox, table } from '../ui/table.js';

/** @type {Record<TransactionSummary['state'], [Tone, string]>} */
const STATES = {
  TRANSACTION_STATE_IDLE: ['plain', 'idle'],
  TRANSACTION_STATE_OPEN: ['busy', 'open'],
  TRANSACTION_STATE_COMMITTING: ['busy', 'committing'],
  TRANSACTION_STATE_ABORTING: ['warn', 'aborting'],
};

/** @type {import('../ui/table.js').Column<TransactionSummary>[]} */
const COLUMNS = [
  { label: 'Transactional id', look: 'wide', cell: ({ transaction }) => transactionLink(transaction.transactionalId) },
  { label: 'State', sort: 'state', cell: ({ state }) => badge(...STATES[state]) },
  { label: 'For', sort: 'ageMs', look: 'number', cell: ({ ageMs }) => duration(ageMs) },
  { label: 'Timeout', sort: 'timeoutMs', look: 'number', cell: ({ timeoutMs }) => duration(timeoutMs) },
  { label: 'Partitions', sort: 'partitions', look: 'number', cell: ({ partitions }) => count(partitions) },
];

/** @type {View} */
export async function transactionsView({ place, signal }) {
  const order = place.listing('ageMs', true);
  const { transactions, paging, incomplete } = await get('transactions', order, signal);
  return {
    title: 'Transactions',
    content: html`
      ${heading('Transactions')}
      ${onlyIf(incomplete, notice('warn', 'Some coordinators have no leader, so transactions may be missing here.'))}
      ${card(
        incomplete ? 'Known transactions' : counted(paging.total, 'open transaction'),
        table({
          rows: transactions,
          key: ({ transaction }) => transaction.transactionalId,
          columns: COLUMNS,
          empty: incomplete ? 'Which transactions are open is unknown.' : 'None that you may see is open.',
          listing: { place, paging, order },
        }),
        filterBox(place, 'Filter transactions'),
      )}
    `,
  };
}

/** @type {View} */
export async function transactionView({ place, signal }) {
  const [, name] = place.path;
  const { status, paging, mayAbort } = await get('transaction', { name, page: place.query.page }, signal);
  const { summary } = status;
  if (!summary) throw new Error(`No producer has the transactional id “${name}”.`);
  const isOpen = summary.state === 'TRANSACTION_STATE_OPEN';
  const actions = onlyIf(mayAbort && isOpen, actionButton(abortTransaction(summary)));
  return {
    title: name,
    content: html`
      ${heading(name, { section: 'Transactions', beside: badge(...STATES[summary.state]), actions })}
      ${tiles([
        [isOpen ? 'Open for' : 'In this state for', duration(summary.ageMs)],
        ['Timeout', duration(summary.timeoutMs)],
        ['Partitions', count(summary.partitions)],
        ['Producer', summary.transaction.producerId],
        ['Epoch', summary.transaction.epoch],
      ])}
      ${card('Groups that it holds up', blockedGroups(status))}
      ${card('Partitions', partitionsTable(status.partitions, { place, paging }))}
    `,
  };
}

/** @param {TransactionStatus} status */
function blockedGroups({ blockedGroups: rows, blockedGroupsIncomplete }) {
  return html`
    ${table({
      rows,
      key: (group) => group,
      empty: 'No group that you may see has reached its records.',
      columns: [{ label: 'Group', look: 'wide', cell: groupLink }],
    })}
    ${onlyIf(blockedGroupsIncomplete, html`<p class="footnote">There may be more.</p>`)}
  `;
}

/**
 * @param {TransactionStatus['partitions']} rows
 * @param {import('../ui/table.js').Listing} listing
 */
function partitionsTable(rows, listing) {
  /** @param {TransactionStatus['partitions'][number]} row */
  const stopOf = (row) =>
    row.topic === COORDINATORS
      ? faint("a group's offsets")
      : known(row.firstOffset, (offset) => recordsLink(row, offset, count(offset), { uncommitted: 'on' }));
  return table({
    rows,
    listing,
    key: partitionName,
    empty: 'It has written to none.',
    columns: [
      { label: 'Partition', cell: partitionLink },
      { label: 'Committed reads stop at', look: 'number', cell: stopOf },
    ],
  });
}

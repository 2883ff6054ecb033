import { html } from 'lit-html';
import { get } from '../api.js';
import { count } from '../format.js';
import { go, linkTo } from '../place.js';
import { badge, card, choice, faint, field, heading, onSubmit, onlyIf } from '../ui/parts.js';
import { table } from '../ui/table.js';

const PAGE_SIZE = 50;
const HOUR_MS = 3_600_000;

/** @type {Partial<Record<string, Tone>>} */
const TONES = { changed: 'good', unknown: 'warn', failed: 'warn', refused: 'bad', 'sign-in-failed': 'bad' };

/** @type {import('../ui/table.js').Column<AuditEvent>[]} */
const COLUMNS = [
  { label: 'Time (UTC)', cell: ({ time }) => time.slice(0, 19).replace('T', ' ') },
  { label: 'Outcome', cell: outcomeOf },
  { label: 'Caller', cell: ({ caller }) => caller || '–' },
  { label: 'From', cell: ({ source, protocol }) => html`${source} ${faint(protocol)}` },
  { label: 'Action', cell: ({ action }) => action },
  {
    label: 'Details',
    look: 'wide',
    cell: ({ request, detail }) => html`${request && html`<code>${request}</code>`} ${detail}`,
  },
];

/** @param {AuditEvent} event */
function outcomeOf({ outcome, count: times }) {
  return html`${badge(TONES[outcome] ?? 'plain', outcome)} ${onlyIf(times > 0, faint(`× ${count(times)}`))}`;
}

/** @type {View} */
export async function auditView({ place, viewer, signal }) {
  const { node = viewer.node, log = 'changes', hours = '24', after } = place.query;
  const sinceMs = Math.round(Date.now() - Number(hours) * HOUR_MS);
  const { events, nextPageToken } = await get(
    'audit',
    { node, access: log === 'access', sinceMs, pageToken: after },
    signal,
  );
  const page = Math.max(0, Math.min(Number(place.query.page) || 0, Math.ceil(events.length / PAGE_SIZE) - 1));
  const rows = events.toReversed().slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE);
  const paging = { page, pageSize: PAGE_SIZE, total: events.length };
  const next = html`<a class="button" href=${place.with({ after: nextPageToken, page: undefined })}>Later events</a>`;
  return {
    title: 'Audit log',
    content: html`
      ${heading('Audit log')}
      <form class="card query" @submit=${onSubmit((values) => go(linkTo(['audit'], values)))}>
        ${field('Node', html`<input name="node" .value=${node} required />`)}
        ${field(
          'Log',
          choice(
            'log',
            [
              ['changes', 'Changes'],
              ['access', 'Refusals and sign-ins'],
            ],
            log,
          ),
        )}
        ${field(
          'Of the last',
          choice(
            'hours',
            [
              ['1', 'Hour'],
              ['24', 'Day'],
              ['168', 'Week'],
              ['720', '30 days'],
            ],
            hours,
          ),
        )}
        <button class="primary">Show</button>
      </form>
      ${card(
        `Recorded by ${node}`,
        table({
          rows,
          key: (event) => rows.indexOf(event),
          columns: COLUMNS,
          empty: 'Nothing was recorded.',
          listing: { place, paging },
        }),
        onlyIf(nextPageToken, next),
      )}
    `,
  };
}

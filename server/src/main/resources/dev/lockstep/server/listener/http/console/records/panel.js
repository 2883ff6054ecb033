// The panel of one record.

import { html } from 'lit-html';
import { get } from '../api.js';
import { count, preciseTime } from '../format.js';
import { loadPanel } from '../ui/panel.js';
import { badge, facts, faint, onlyIf } from '../ui/parts.js';
import { table } from '../ui/table.js';
import { NO_KEY, TOMBSTONE, excerpt, payload } from './payload.js';

/**
 * A record never changes, so a refresh does not fetch the open one again, unless another caller has signed in.
 * @type {{link: string, caller: string, content: Content} | undefined}
 */
let open;

/**
 * Undefined unless the link asks for it, as in record=3-1007.
 * @param {string} name the topic's
 * @param {Visit} visit
 */
export function recordPanel(name, { place, viewer: { caller }, signal }) {
  const link = place.with({});
  if (open?.link !== link || open.caller !== caller) open = undefined;
  if (place.query.record === undefined) return undefined;
  const [partition, offset] = place.query.record.split('-');
  return loadPanel('record', `${name}/${partition} at ${offset}`, async () => {
    const content = open?.content ?? details(await get('record', { name, partition, offset }, signal));
    open = { link, caller, content };
    return content;
  });
}

/** @param {FoundRecord} found */
function details({ partition, record, keyBytes, valueBytes, headers }) {
  return html`
    ${facts([
      ['Partition', partition],
      ['Offset', count(record.offset)],
      ['Timestamp', `${preciseTime(record.timestampMs)} UTC`],
    ])}
    ${payload('Key', record.key, keyBytes, NO_KEY)}
    ${payload('Value', record.value, valueBytes, html`${TOMBSTONE} It has no value, and deletes its key from a compacted topic.`)}
    <h3>
      Headers ${onlyIf(record.headers.length < headers, faint(`the first ${record.headers.length} of ${headers}`))}
    </h3>
    ${table({
      rows: record.headers,
      key: (header) => header,
      empty: 'None.',
      columns: [
        { label: 'Name', look: 'wide', cell: ({ key }) => html`<samp>${key}</samp>` },
        { label: 'Value', look: 'wide', cell: ({ value }) => excerpt(value, badge('plain', 'no value')) },
      ],
    })}
  `;
}

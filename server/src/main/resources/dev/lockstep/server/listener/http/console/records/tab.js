// A topic's records: the form that says which, and what is found.

import { html } from 'lit-html';
import { keyed } from 'lit-html/directives/keyed.js';
import { messageOf, post } from '../api.js';
import { parseTime } from '../format.js';
import { go, linkTo } from '../place.js';
import { choice, field, notice, onSubmit } from '../ui/parts.js';
import { parseKey } from './bytes.js';
import { TOMBSTONE, excerpt } from './payload.js';
import { recordLink } from './results.js';

/** @typedef {import('../place.js').Place} Place */

/** @type {[string, string][]} */
const STARTS = [
  ['newest', 'Newest'],
  ['oldest', 'Oldest'],
  ['offset', 'An offset'],
  ['time', 'A time'],
  ['tail', 'Live tail'],
];

/** So that sending the same form again searches anew. */
let submissions = 0;

/**
 * @param {TopicView} topic
 * @param {Place} place
 */
export async function recordsTab({ summary, mayRead }, place) {
  if (!mayRead) return notice('plain', 'To see its records, you need the right read on this topic.');
  const link = place.with({ record: undefined });
  const found = await findings(summary, place.query).catch((failure) => notice('bad', messageOf(failure)));
  return html`${keyed(link, form(place))}${keyed(`${submissions} ${link}`, found)}`;
}

/**
 * @param {TopicRow} topic
 * @param {Place['query']} query
 */
async function findings({ name, cleanupPolicy }, { start = 'newest', ...query }) {
  /** @type {SearchRequest} */
  const request = {
    topic: name,
    newestFirst: start === 'newest' || start === 'tail',
    isolation: query.uncommitted ? 'ISOLATION_UNCOMMITTED' : 'ISOLATION_COMMITTED',
    text: query.text ?? '',
    key: query.key && parseKey(query.key),
    partition: query.in,
    fromOffset: start === 'offset' ? query.offset : undefined,
    fromTimestampMs: start === 'time' ? parseTime(query.time ?? '') : undefined,
  };
  const current = cleanupPolicy.includes('compact') ? await currentValue(request) : undefined;
  return html`${current}<search-results .query=${{ request, isTail: start === 'tail' }}></search-results>`;
}

/**
 * A compacted topic has an index of its keys.
 * @param {SearchRequest} request
 */
async function currentValue({ topic, key, partition: asked }) {
  if (key === undefined) return undefined;
  try {
    const { partition, record } = await post('key', { topic, key, partition: asked });
    if (!record)
      return notice('plain', `In partition ${partition}, the key has no value: it was deleted, or never written.`);
    const offset = recordLink({ partition, record });
    return notice(
      'plain',
      html`The key's value is at offset ${offset} of partition ${partition}: ${excerpt(record.value, TOMBSTONE)}`,
    );
  } catch (failure) {
    return notice('warn', messageOf(failure));
  }
}

/** @param {Place} place */
function form({ path, query }) {
  const search = (/** @type {Query} */ values) => {
    submissions++;
    go(linkTo(path, values));
  };
  return html`
    <form class="card query" aria-label="Find records" @submit=${onSubmit(search)}>
      ${field('Start from', choice('start', STARTS, query.start))}
      <div class="if-offset">
        ${field('Offset', html`<input name="offset" type="number" min="0" value=${query.offset ?? ''} />`)}
      </div>
      <div class="if-time">
        ${field('Time (UTC)', html`<input name="time" type="datetime-local" step="1" value=${query.time ?? ''} />`)}
      </div>
      ${field('Partition', html`<input name="in" type="number" min="0" placeholder="All" value=${query.in ?? ''} />`)}
      ${field('Contains', html`<input name="text" placeholder="In key, value or header" value=${query.text ?? ''} />`)}
      ${field('Key is', html`<input name="key" placeholder="Text, or hex:00ff" value=${query.key ?? ''} />`)}
      <label><input name="uncommitted" type="checkbox" ?checked=${Boolean(query.uncommitted)} /> Uncommitted too</label>
      <button class="primary">Search</button>
    </form>
  `;
}

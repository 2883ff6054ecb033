import { html } from 'lit-html';
import { get, post } from '../api.js';
import { count, counted, parseTime } from '../format.js';
import { partitionName } from '../ui/links.js';
import { choice, field, notice, onlyIf } from '../ui/parts.js';
import { table } from '../ui/table.js';

const MAX_STEPS_SHOWN = 50;

/** @type {[string, string][]} */
const TARGETS = [
  ['earliest', 'The earliest record'],
  ['latest', 'The end'],
  ['time', 'A time'],
  ['offset', 'An offset'],
];

/**
 * @param {GroupView} group
 * @returns {import('../ui/action.js').Action}
 */
export const resetGroup = ({ summary: { name: group, members }, topics }) => ({
  title: 'Reset offsets',
  form: html`
    ${onlyIf(members > 0, notice('warn', `Stop the group's ${counted(members, 'member')} first, or the reset is refused.`))}
    ${field(
      'Topic',
      choice(
        'topic',
        topics.map((topic) => [topic, topic]),
      ),
    )}
    ${field('Partition', html`<input name="partition" type="number" min="0" placeholder="All" />`)}
    ${field('To', choice('to', TARGETS))}
    <div class="if-time">${field('Time (UTC)', html`<input name="time" type="datetime-local" step="1" />`)}</div>
    <div class="if-offset">${field('Offset', html`<input name="offset" type="number" min="0" />`)}</div>
  `,
  async review(values) {
    const { topic, partition } = values;
    const { steps } = await get('reset-plan', { group, topic, partition, ...targetOf(values) });
    return {
      verb: 'Reset',
      dangerous: true,
      content: html`<p>When its members start, ${group} goes on from these offsets.</p>
        ${planTable(steps)}`,
      async run() {
        await post('reset-group', { group, offsets: steps.map(({ to }) => ({ position: to })) });
        return notice('good', `Reset ${group} in ${counted(steps.length, 'partition')}.`);
      },
    };
  },
});

/**
 * @param {Record<string, string>} values
 * @returns {Query}
 */
function targetOf({ to, time, offset }) {
  if (to === 'offset') {
    if (!offset) throw new Error('Give an offset.');
    return { offset };
  }
  return { kind: `OFFSET_KIND_${to.toUpperCase()}`, timestampMs: to === 'time' ? parseTime(time) : undefined };
}

/** @param {ResetStep[]} steps */
function planTable(steps) {
  const more = steps.length - MAX_STEPS_SHOWN;
  return html`
    ${table({
      rows: steps.slice(0, MAX_STEPS_SHOWN),
      key: ({ to }) => to.partition,
      columns: [
        { label: 'Partition', cell: ({ to }) => partitionName(to) },
        { label: 'Now', look: 'number', cell: ({ from }) => (from === undefined ? 'none' : count(from)) },
        { label: 'New', look: 'number', cell: ({ to }) => count(to.offset) },
        { label: 'Effect', cell: effectOf },
      ],
    })}
    ${onlyIf(more > 0, html`<p>And ${counted(more, 'more partition')}.</p>`)}
  `;
}

/** @param {ResetStep} step */
function effectOf({ from, to }) {
  const change = Number(to.offset) - Number(from ?? to.offset);
  if (change === 0) return '–';
  return change > 0 ? `skips ${count(change)}` : `reads ${count(-change)} again`;
}

import { html } from 'lit-html';
import { duration, size } from '../format.js';
import { badge, card, faint, onlyIf } from '../ui/parts.js';
import { table } from '../ui/table.js';

const NO_LIMIT = ['-1', '9223372036854775807'];

/** @type {Partial<Settings>} */
export const MEANINGS = {
  'cleanup.policy': 'delete applies retention; compact keeps the latest record of each key.',
  'retention.ms': 'With delete: how long a record is kept. -1 is for ever.',
  'retention.bytes': 'With delete: the size of a partition beyond which its oldest records go. -1 is no limit.',
  'max.message.bytes': 'The largest batch, after compression.',
  'delete.retention.ms': 'With compact: how long a tombstone stays once compaction has passed it.',
  'min.compaction.lag.ms': 'With compact: how old a record must be to be compacted.',
  'max.compaction.lag.ms': 'With compact: the age at which a record starts a round.',
};

/**
 * In the order of MEANINGS, and then any that it lacks.
 * @param {Settings} settings
 */
export const keysOf = (settings) =>
  [...new Set([...Object.keys(MEANINGS), ...Object.keys(settings)])].filter((key) => key in settings);

/**
 * @param {string} key
 * @param {string} value
 */
export function settingValue(key, value) {
  const format = key.endsWith('.ms') ? duration : key.endsWith('.bytes') ? size : undefined;
  const readable = format && /^-?\d+$/.test(value) && (NO_LIMIT.includes(value) ? 'no limit' : format(value));
  return html`${value} ${onlyIf(readable, faint(`(${readable})`))}`;
}

/** @param {TopicView} topic */
export function settingsCard({ id, settings, defaultSettings }) {
  const mark = (/** @type {string} */ key) => onlyIf(settings[key] !== defaultSettings[key], badge('busy', 'changed'));
  return card(
    'Settings',
    table({
      rows: keysOf(settings),
      key: (key) => key,
      columns: [
        { label: 'Setting', cell: (key) => html`<code>${key}</code> ${mark(key)}` },
        { label: 'Value', cell: (key) => settingValue(key, settings[key]) },
        { label: 'Meaning', look: 'wide', cell: (key) => MEANINGS[key] },
      ],
    }),
    faint(`Topic id ${id}`),
  );
}

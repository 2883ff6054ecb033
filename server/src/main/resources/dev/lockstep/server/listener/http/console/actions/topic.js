import { html } from 'lit-html';
import { post } from '../api.js';
import { counted } from '../format.js';
import { choice, facts, field, notice, onlyIf } from '../ui/parts.js';
import { MEANINGS, keysOf, settingValue } from '../views/settings.js';

/** @typedef {import('../ui/action.js').Action} Action */

/** @type {[string, string][]} */
const POLICIES = ['delete', 'compact', 'compact,delete'].map((policy) => [policy, policy]);

/** These decide which records are kept. */
const REMOVING = ['cleanup.policy', 'retention.ms', 'retention.bytes'];

/**
 * @param {string} label
 * @param {number} value
 * @param {number} [min]
 */
const countField = (label, value, min = 1) =>
  field(label, html`<input name=${label.toLowerCase()} type="number" min=${min} value=${value} required />`);

/** @param {Settings} settings */
function settingFields(settings) {
  /** @param {string} key */
  const control = (key) =>
    key === 'cleanup.policy'
      ? choice(key, POLICIES, settings[key])
      : html`<input name=${key} value=${settings[key]} pattern="-?[0-9]+" title="A whole number" required />`;
  return keysOf(settings).map((key) => field(key, control(key), MEANINGS[key]));
}

/**
 * @param {Settings} before
 * @param {Record<string, string>} values
 */
const changedKeys = (before, values) => keysOf(before).filter((key) => values[key] !== before[key]);

/**
 * @param {string[]} keys
 * @param {Record<string, string>} values
 */
const pick = (keys, values) => Object.fromEntries(keys.map((key) => [key, values[key]]));

/**
 * @param {TopicDefaults} defaults
 * @returns {Action}
 */
export const createTopic = (defaults) => ({
  title: 'Create topic',
  form: html`
    ${field('Name', html`<input name="name" maxlength="249" autocomplete="off" required />`)}
    ${countField('Partitions', defaults.partitions)} ${countField('Replicas', defaults.replicas)}
    <details>
      <summary>Settings</summary>
      <div class="fields">${settingFields(defaults.settings)}</div>
    </details>
  `,
  review(values) {
    const { name, partitions, replicas } = values;
    const keys = changedKeys(defaults.settings, values);
    /** @type {import('../ui/parts.js').Fact[]} */
    const chosen = keys.map((key) => [key, settingValue(key, values[key])]);
    return {
      verb: 'Create',
      content: facts([['Name', name], ['Partitions', partitions], ['Replicas', replicas], ...chosen]),
      async run() {
        const settings = pick(keys, values);
        await post('create-topic', { name, partitions: Number(partitions), replicas: Number(replicas), settings });
        return notice('good', `Created ${name}.`);
      },
    };
  },
});

/**
 * @param {TopicView} topic
 * @returns {Action}
 */
export const alterTopic = ({ summary: { name, replicas: replicasNow }, settings, defaultSettings }) => ({
  title: 'Alter topic',
  form: html`${countField('Replicas', replicasNow)}${settingFields(settings)}`,
  review(values) {
    const keys = changedKeys(settings, values);
    const replicas = Number(values.replicas) === replicasNow ? undefined : Number(values.replicas);
    if (keys.length === 0 && !replicas) throw new Error('You have changed nothing.');
    /** @type {import('../ui/parts.js').Fact[]} */
    const changes = keys.map((key) => [
      key,
      html`${settingValue(key, settings[key])} → ${settingValue(key, values[key])}`,
    ]);
    if (replicas) changes.push(['Replicas', `${replicasNow} → ${replicas}`]);
    const dangerous = keys.some((key) => REMOVING.includes(key));
    return {
      verb: 'Alter',
      dangerous,
      content: html`
        ${facts([['Topic', name], ...changes])}
        ${onlyIf(dangerous, notice('warn', 'Records that the new settings do not keep are removed for good.'))}
      `,
      async run() {
        const reset = keys.filter((key) => values[key] === defaultSettings[key]);
        const set = pick(
          keys.filter((key) => !reset.includes(key)),
          values,
        );
        await post('alter-topic', { name, set, reset, replicas });
        return notice('good', `Altered ${name}.`);
      },
    };
  },
});

/**
 * @param {TopicRow} topic
 * @returns {Action}
 */
export const addPartitions = ({ name, partitions: now }) => ({
  title: 'Add partitions',
  form: countField('Total', now + 1, now + 1),
  review: ({ total }) => ({
    verb: 'Add',
    dangerous: true,
    content: html`
      ${facts([
        ['Topic', name],
        ['Partitions', `${now} → ${total}`],
      ])}
      ${notice('warn', 'This cannot be undone. A key may then go to another partition than its earlier records.')}
    `,
    async run() {
      await post('add-partitions', { name, partitions: Number(total) });
      return notice('good', `${name} has ${counted(total, 'partition')}.`);
    },
  }),
});

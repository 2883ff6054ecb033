import { html } from 'lit-html';
import { verifyPartitions } from '../actions/partition.js';
import { addPartitions, alterTopic } from '../actions/topic.js';
import { get } from '../api.js';
import { byteRate, count, rate, size } from '../format.js';
import { linkTo } from '../place.js';
import { recordPanel } from '../records/panel.js';
import { recordsTab } from '../records/tab.js';
import { actionButton } from '../ui/action.js';
import { charts } from '../ui/charts.js';
import { COORDINATORS } from '../ui/links.js';
import { badge, heading, known, notice, onlyIf, tiles } from '../ui/parts.js';
import { partitionPanel } from './partition.js';
import { partitionsCard } from './partitions.js';
import { settingsCard } from './settings.js';
import { STATES } from './troubles.js';

/** By the last part of their links. */
const TABS = new Map([
  ['', 'Overview'],
  ['records', 'Records'],
  ['settings', 'Settings'],
]);

/** @type {View} */
export async function topicView(visit) {
  const { place, signal } = visit;
  const [, name, tab = ''] = place.path;
  if (!TABS.has(tab)) throw new Error('A topic has no such view.');
  const order = place.listing('partition');
  const topic = await get('topic', { name, troubled: place.query.troubled, ...order }, signal);
  const [body, panel] = await Promise.all([
    tabOf(tab, topic, visit),
    recordPanel(name, visit) ?? partitionPanel(topic, visit),
  ]);
  const { summary } = topic;
  return {
    title: name,
    panel,
    content: html`
      ${heading(name, { section: 'Topics', beside: badge(...STATES[summary.state]), actions: actionsOn(topic) })}
      ${onlyIf(name === COORDINATORS, notice('plain', 'This internal topic holds the groups and the transactions.'))}
      ${figures(summary)} ${tabs(name, tab)} ${body}
    `,
  };
}

/**
 * @param {string} tab
 * @param {TopicView} topic
 * @param {Visit} visit
 */
async function tabOf(tab, topic, { place, signal }) {
  if (tab === 'records') return recordsTab(topic, place);
  if (tab === 'settings') return settingsCard(topic);
  const history = await get('history', { topic: topic.summary.name }, signal);
  return html`${charts(history, ['Throughput', 'Records', 'Write latency'])}${partitionsCard(topic, place)}`;
}

/** @param {TopicView} topic */
function actionsOn(topic) {
  const { name } = topic.summary;
  const changes = name === COORDINATORS ? [] : [alterTopic(topic), addPartitions(topic.summary)];
  const actions = [...changes, verifyPartitions(name, [...topic.states.keys()])];
  return onlyIf(
    topic.mayAdmin,
    actions.map((action) => actionButton(action)),
  );
}

/** @param {TopicRow} topic */
const figures = (topic) =>
  tiles([
    ['Partitions', count(topic.partitions)],
    ['Replicas', topic.replicas],
    ['Size', known(topic.bytes, size)],
    ['Offsets kept', known(topic.offsets, count)],
    ['Records in', known(topic.recordsIn, rate)],
    ['Bytes in', known(topic.bytesIn, byteRate)],
    ['Bytes out', known(topic.bytesOut, byteRate)],
  ]);

/**
 * @param {string} name
 * @param {string} current
 */
function tabs(name, current) {
  const link = (/** @type {[string, string]} */ [tab, label]) => html`
    <a href=${linkTo(['topics', name, tab].filter(Boolean))} aria-current=${tab === current ? 'page' : 'false'}
      >${label}</a
    >
  `;
  return html`<nav class="tabs" aria-label="Views of the topic">${[...TABS].map(link)}</nav>`;
}

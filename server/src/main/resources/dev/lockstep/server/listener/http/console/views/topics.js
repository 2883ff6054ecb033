import { html } from 'lit-html';
import { createTopic } from '../actions/topic.js';
import { get } from '../api.js';
import { byteRate, count, counted, rate, size } from '../format.js';
import { actionButton } from '../ui/action.js';
import { topicLink } from '../ui/links.js';
import { badge, card, heading, known, onlyIf } from '../ui/parts.js';
import { filterBox, table } from '../ui/table.js';
import { STATES } from './troubles.js';

/** @type {import('../ui/table.js').Column<TopicRow>[]} */
const COLUMNS = [
  { label: 'Topic', sort: 'name', look: 'wide', cell: ({ name }) => topicLink(name) },
  { label: 'State', sort: 'state', cell: ({ state }) => badge(...STATES[state]) },
  { label: 'Cleanup', sort: 'cleanupPolicy', cell: ({ cleanupPolicy }) => cleanupPolicy },
  { label: 'Partitions', sort: 'partitions', look: 'number', cell: ({ partitions }) => count(partitions) },
  { label: 'Replicas', sort: 'replicas', look: 'number', cell: ({ replicas }) => replicas },
  { label: 'Size', sort: 'bytes', look: 'number', cell: ({ bytes }) => known(bytes, size) },
  { label: 'Records in', sort: 'recordsIn', look: 'number', cell: ({ recordsIn }) => known(recordsIn, rate) },
  { label: 'Bytes in', sort: 'bytesIn', look: 'number', cell: ({ bytesIn }) => known(bytesIn, byteRate) },
  { label: 'Bytes out', sort: 'bytesOut', look: 'number', cell: ({ bytesOut }) => known(bytesOut, byteRate) },
];

/** @type {View} */
export async function topicsView({ place, viewer, signal }) {
  const order = place.listing('name');
  const { topics, paging, defaults } = await get('topics', order, signal);
  return {
    title: 'Topics',
    content: html`
      ${heading('Topics', { actions: onlyIf(viewer.mayCreateTopics, actionButton(createTopic(defaults))) })}
      ${card(
        counted(paging.total, 'topic'),
        table({
          rows: topics,
          key: (topic) => topic.name,
          columns: COLUMNS,
          empty: 'There is no topic that you may see.',
          listing: { place, paging, order },
        }),
        filterBox(place, 'Filter topics'),
      )}
    `,
  };
}

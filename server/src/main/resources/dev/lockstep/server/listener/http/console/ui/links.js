// Links to the things of a cluster.

import { html } from 'lit-html';
import { linkTo } from '../place.js';

/** Its partitions hold groups and transactions. It is no user's topic. */
export const COORDINATORS = '@coordinators';

/** @param {string} name */
export const topicLink = (name) => html`<a href=${linkTo(['topics', name])}>${name}</a>`;

/** @param {string} name */
export const groupLink = (name) => html`<a href=${linkTo(['groups', name])}>${name}</a>`;

/** @param {string} id */
export const transactionLink = (id) => html`<a href=${linkTo(['transactions', id])}>${id}</a>`;

/** @param {{topic: string, partition: number}} of */
export const partitionName = ({ topic, partition }) => `${topic}/${partition}`;

/** @param {{topic: string, partition: number}} of */
export const partitionLink = (of) =>
  html`<a href=${linkTo(['topics', of.topic], { partition: of.partition })}>${partitionName(of)}</a>`;

/**
 * To the records from an offset on.
 * @param {{topic: string, partition: number}} of
 * @param {Int64} offset
 * @param {Content} text
 * @param {Query} [more]
 */
export function recordsLink({ topic, partition }, offset, text, more) {
  const link = linkTo(['topics', topic, 'records'], { start: 'offset', in: partition, offset, ...more });
  return html`<a href=${link}>${text}</a>`;
}

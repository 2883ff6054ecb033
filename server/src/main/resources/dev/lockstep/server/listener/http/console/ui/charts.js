// The charts of the last hour.

import { html } from 'lit-html';
import { byteRate, compact, duration, rate } from '../format.js';
import { card, faint, onlyIf } from './parts.js';
import './time-chart.js';

/** Two minutes. A cluster that has just started shows these, and not an hour that is mostly empty. */
const MIN_POINTS = 13;

/** @type {Record<'Throughput' | 'Records' | 'Write latency' | 'Consumer lag', Omit<import('./time-chart.js').Chart, 'points'>>} */
const CHARTS = {
  Throughput: {
    format: byteRate,
    steps: Array.from({ length: 40 }, (_, power) => 2 ** power),
    lines: [
      ['bytesIn', 'In'],
      ['bytesOut', 'Out'],
    ],
  },
  Records: {
    format: rate,
    lines: [
      ['recordsIn', 'In'],
      ['recordsOut', 'Out'],
    ],
  },
  'Write latency': {
    format: duration,
    lines: [
      ['medianMs', 'Median'],
      ['p99Ms', 'p99'],
    ],
  },
  'Consumer lag': { format: compact, lines: [['lag', 'Records']] },
};

/**
 * @param {LastHour} history
 * @param {(keyof typeof CHARTS)[]} titles
 */
export function charts({ points: all, missingNodes }, titles) {
  const first = all.findIndex((point) => point.recordsIn !== undefined || point.lag !== undefined);
  const points = all.slice(Math.min(first < 0 ? Infinity : first, all.length - MIN_POINTS));
  const figure = (/** @type {keyof typeof CHARTS} */ title) => html`
    <figure>
      <figcaption>${title}</figcaption>
      <time-chart .chart=${{ ...CHARTS[title], points }}></time-chart>
    </figure>
  `;
  return card(
    'Last hour',
    html`<div class="charts">${titles.map(figure)}</div>`,
    onlyIf(missingNodes.length > 0, faint(`Without the share of ${missingNodes.join(', ')}`)),
  );
}

import { html } from 'lit-html';
import { get } from '../api.js';
import { count, size } from '../format.js';
import { charts } from '../ui/charts.js';
import { UNKNOWN, badge, card, faint, heading, known, notice, onlyIf, tiles } from '../ui/parts.js';
import { movesTable } from './moves.js';
import { currentNodes, nodesTable } from './nodes.js';
import { repairsTable, troubleTable } from './troubles.js';

/** @type {View} */
export async function clusterView({ place, viewer, signal }) {
  const [cluster, history] = await Promise.all([
    get('cluster', { page: place.query.page }, signal),
    get('history', {}, signal),
  ]);
  const { status, troubled, repaired, paging } = cluster;
  const nodes = currentNodes(status.nodes);
  return {
    title: 'Cluster',
    content: html`
      ${heading('Cluster', { beside: verdict(cluster, nodes), actions: faint(status.clusterId) })}
      ${summary(cluster, nodes)} ${coordinatorWarning(cluster.coordinators)}
      ${card('Nodes', nodesTable(nodes, status.controller))}
      ${onlyIf(troubled.length > 0, card('Partitions that need attention', troubleTable(troubled, nodes, { place, paging })))}
      ${charts(history, ['Throughput', 'Write latency', 'Consumer lag'])}
      ${onlyIf(status.moves.length > 0, card('Moves', movesTable(status.moves, viewer)))}
      ${onlyIf(repaired.length > 0, card('Repairs', repairsTable(repaired)))}
    `,
  };
}

/**
 * @param {ClusterView} cluster
 * @param {NodeStatus[]} nodes
 */
function verdict({ status, totals, coordinators, paging }, nodes) {
  if (!status.controller) return badge('bad', 'No controller');
  if (totals.leaderless + coordinators.leaderless > 0) return badge('bad', 'Partly unavailable');
  return paging.total > 0 || nodes.some((node) => !node.up) ? badge('warn', 'Degraded') : badge('good', 'Healthy');
}

/**
 * @param {ClusterView} cluster
 * @param {NodeStatus[]} nodes
 */
function summary({ status, totals }, nodes) {
  const up = nodes.filter((node) => node.up).length;
  /** @type {(label: string, value: number, tone: Tone) => import('../ui/parts.js').Fact} */
  const trouble = (label, value, tone) => [label, count(value), value > 0 ? tone : 'plain'];
  // Only a partition's leader knows that it is held, and only a replica's node that it is damaged.
  /** @type {typeof trouble} */
  const reported = (label, value, tone) =>
    value === 0 && totals.leaderless > 0 ? [label, UNKNOWN] : trouble(label, value, tone);
  return tiles([
    ['Nodes up', `${up} of ${nodes.length}`, up < nodes.length ? 'bad' : 'plain'],
    ['Topics', count(status.topics)],
    ['Partitions', count(totals.partitions)],
    ['Size', known(totals.bytes, size)],
    trouble('Leaderless', totals.leaderless, 'bad'),
    trouble('Under-replicated', totals.underReplicated, 'warn'),
    reported('Compaction held', totals.held, 'warn'),
    reported('Damaged', totals.damaged, 'bad'),
  ]);
}

/** @param {Totals} coordinators */
function coordinatorWarning({ leaderless, partitions }) {
  return onlyIf(
    leaderless > 0,
    notice(
      'bad',
      `${leaderless} of the ${partitions} coordinators have no leader, so their groups and transactions wait.`,
    ),
  );
}

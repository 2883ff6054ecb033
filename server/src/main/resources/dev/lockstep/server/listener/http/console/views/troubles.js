// What is wrong with a partition, and what to do about it.

import { html } from 'lit-html';
import { size, time } from '../format.js';
import { partitionLink, partitionName } from '../ui/links.js';
import { badge, command } from '../ui/parts.js';
import { table } from '../ui/table.js';

/**
 * From the best to the worst.
 * @type {Record<PartitionState, [Tone, string]>}
 */
export const STATES = {
  HEALTHY: ['good', 'healthy'],
  MOVING: ['busy', 'moving'],
  REDUCED: ['warn', 'too few replicas'],
  OUT_OF_SYNC: ['warn', 'out of sync'],
  HELD: ['warn', 'compaction held'],
  DAMAGED: ['bad', 'damaged'],
  LEADERLESS: ['bad', 'no leader'],
};

/** @param {PartitionRow} row */
export function stateBadge({ state, status, replication }) {
  const [tone, label] = STATES[state];
  return badge(tone, state === 'REDUCED' ? `${status.replicas.length} of ${replication} replicas` : label);
}

/** @param {Replica[]} replicas */
const names = (replicas) =>
  replicas
    .map((replica) => replica.node)
    .sort()
    .join(', ');

/**
 * @param {PartitionRow} row
 * @param {NodeStatus[]} [nodes] if the viewer may know them
 * @returns {{cause: string, remedy: Content} | undefined}
 */
export function diagnose({ topic, state, status: { replicas, compaction }, replication }, nodes = []) {
  const silent = replicas.filter((replica) => replica.endOffset === undefined);
  switch (state) {
    case 'LEADERLESS':
      return silent.length === 0
        ? { cause: 'Its replicas are electing a leader.', remedy: 'If this lasts, check the network between them.' }
        : {
            cause: `It takes no writes. No answer from ${names(silent)}.`,
            remedy: html`Start those nodes. If their data is lost: ${command('cluster recover --dry-run')}`,
          };
    case 'DAMAGED':
      return diagnoseDamage(replicas.filter((replica) => replica.damage));
    case 'HELD':
      return diagnoseHold(topic, compaction);
    case 'OUT_OF_SYNC':
      return diagnoseLag(
        replicas.filter((replica) => !replica.inSync),
        nodes,
      );
    case 'REDUCED':
      return {
        cause: `It has ${replicas.length} of its ${replication} replicas.`,
        remedy: 'Start the evicted node, or add one. It then gets a copy.',
      };
    default:
      return undefined;
  }
}

/** @param {Replica[]} damaged */
function diagnoseDamage(damaged) {
  const blocked = damaged.find((replica) => replica.repairBlocked);
  return {
    cause: damaged.map(({ node, damage }) => `On ${node}: ${damage}`).join(' '),
    remedy: blocked
      ? `It cannot be repaired yet. ${blocked.repairBlocked} Delete no files; see docs/repair.md.`
      : 'Wait: it is being repaired from another replica. Then check that disk.',
  };
}

/**
 * @param {string} topic
 * @param {PartitionRow['status']['compaction']} compaction
 */
function diagnoseHold(topic, { blockedBy, blockedSinceMs, bytesHeld, failure }) {
  if (blockedSinceMs === undefined) {
    return { cause: failure, remedy: html`See the leader's log, and run ${command(`verify ${topic}`)}` };
  }
  return {
    cause: `Compaction of ${size(bytesHeld)} has waited for ${blockedBy.join(', ')} since ${time(blockedSinceMs)}.`,
    remedy: html`Start the node. If it will be down for long: ${command(`cluster evict ${blockedBy[0]}`)}`,
  };
}

/**
 * @param {Replica[]} behind
 * @param {NodeStatus[]} nodes
 */
function diagnoseLag(behind, nodes) {
  const { node: name, endOffset, repairBlocked } = behind[0];
  if (nodes.some((node) => node.name === name && node.refillingReplicas !== undefined)) {
    return { cause: `${name} is refilling its new disk.`, remedy: 'Wait.' };
  }
  return endOffset === undefined
    ? {
        cause: `No answer from ${names(behind)}.`,
        remedy: repairBlocked || 'Start the node, and restart no other meanwhile.',
      }
    : {
        cause: `Behind on ${names(behind)}.`,
        remedy: repairBlocked || "If this lasts, check the node's disk and network.",
      };
}

/**
 * @param {PartitionRow[]} rows
 * @param {NodeStatus[]} nodes
 * @param {import('../ui/table.js').Listing} listing
 */
export function troubleTable(rows, nodes, listing) {
  return table({
    rows,
    listing,
    key: partitionName,
    columns: [
      { label: 'Partition', cell: partitionLink },
      { label: 'State', cell: stateBadge },
      { label: 'Cause', look: 'wide', cell: (row) => diagnose(row, nodes)?.cause },
      { label: 'What to do', look: 'wide', cell: (row) => diagnose(row, nodes)?.remedy },
    ],
  });
}

/** @param {PartitionRow[]} rows */
export function repairsTable(rows) {
  const repairs = rows.flatMap((row) =>
    row.status.replicas.flatMap(({ node, lastRepair }) => (lastRepair ? [{ ...row, node, ...lastRepair }] : [])),
  );
  return html`
    ${table({
      rows: repairs,
      key: (repair) => `${partitionName(repair)} ${repair.node}`,
      columns: [
        { label: 'Partition', cell: partitionLink },
        { label: 'Node', cell: ({ node }) => node },
        { label: 'Repaired', cell: ({ mendedAtMs }) => time(mendedAtMs) },
        { label: 'Damage', look: 'wide', cell: ({ damage }) => damage },
      ],
    })}
    <p class="footnote">These are whole again. If one node keeps needing repairs, replace its disk.</p>
  `;
}

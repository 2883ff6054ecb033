import { html } from 'lit-html';
import { post } from '../api.js';
import { counted } from '../format.js';
import { partitionName } from '../ui/links.js';
import { badge, choice, facts, field, notice, onlyIf } from '../ui/parts.js';
import { table } from '../ui/table.js';

/** @typedef {import('../ui/action.js').Action} Action */

const MAX_FINDINGS_SHOWN = 50;

/**
 * @param {PartitionRow} row
 * @returns {Action}
 */
export function moveLeader(row) {
  const { topic, partition, leader, status } = row;
  /** @type {[string, string][]} */
  const others = status.replicas
    .filter(({ node }) => node !== leader)
    .map(({ node, inSync }) => [node, inSync ? node : `${node} (not in sync)`]);
  return {
    title: 'Move leader',
    form: field('New leader', choice('to', others)),
    review: ({ to }) => ({
      verb: 'Move',
      content: html`
        ${facts([
          ['Partition', partitionName(row)],
          ['Leader', `${leader} → ${to}`],
        ])}
        <p>Writes wait for a moment, and none is lost.</p>
      `,
      async run() {
        await post('transfer-leader', { topic, partition, to });
        return notice('good', `${to} leads ${partitionName(row)}.`);
      },
    }),
  };
}

/**
 * @param {string} topic
 * @param {number[]} partitions
 * @returns {Action}
 */
export const verifyPartitions = (topic, partitions) => ({
  title: 'Verify',
  review: () => ({
    verb: 'Verify',
    content: html`
      <p>
        Each replica of ${partitions.length === 1 ? `${topic}/${partitions[0]}` : topic} reads all its bytes, and they
        are compared. A replica that is found damaged stops serving until it is repaired.
      </p>
    `,
    async run(progress, signal) {
      /** @type {(ReplicaCheck & {partition: number})[]} */
      const checks = [];
      for (const [done, partition] of partitions.entries()) {
        progress(
          html`<span class="gauge busy"><progress value=${done / partitions.length}></progress>Verifying…</span>`,
        );
        const { replicas } = await post('verify', { topic, partition }, signal);
        checks.push(...replicas.map((check) => ({ ...check, partition })));
      }
      return findings(checks);
    },
  }),
});

/** @param {(ReplicaCheck & {partition: number})[]} checks */
function findings(checks) {
  const faults = checks.filter(({ finding }) => finding !== 'FINDING_SOUND');
  if (faults.length === 0) return notice('good', `Checked ${counted(checks.length, 'replica')}, and found no fault.`);
  return html`
    ${notice('warn', `Of ${counted(checks.length, 'replica')}, ${faults.length} could not be confirmed as sound.`)}
    ${table({
      rows: faults.slice(0, MAX_FINDINGS_SHOWN),
      key: ({ partition, node }) => `${partition} ${node}`,
      columns: [
        { label: 'Partition', cell: ({ partition }) => partition },
        { label: 'Node', cell: ({ node }) => node },
        { label: 'Finding', cell: ({ finding }) => badge('warn', finding.replace('FINDING_', '').toLowerCase()) },
        { label: 'Detail', look: 'wide', cell: ({ detail }) => detail },
      ],
    })}
  `;
}

/** @type {Record<Posts['cancel-move'][1]['result'], string>} */
const CANCELLED = {
  RESULT_CANCELLED: 'Cancelled. The replicas stay where they were.',
  RESULT_TOO_LATE: 'It was too late: the new replicas were voting already, so the move is completed.',
  RESULT_NOT_MOVING: 'The partition is no longer moving.',
};

/**
 * @param {Move} move
 * @returns {Action}
 */
export const cancelMove = (move) => ({
  title: 'Cancel move',
  review: () => ({
    verb: 'Stop the move',
    content: html`
      <p>What has been copied of ${partitionName(move)} is deleted, and its replicas stay where they are.</p>
      ${onlyIf(move.cause === 'MOVE_CAUSE_BALANCE', notice('warn', 'This also pauses balancing for an hour.'))}
    `,
    async run() {
      const { result } = await post('cancel-move', { topic: move.topic, partition: move.partition });
      return notice(result === 'RESULT_CANCELLED' ? 'good' : 'warn', CANCELLED[result]);
    },
  }),
});

import { html } from 'lit-html';
import { count, counted, size } from '../format.js';
import { UNKNOWN, badge, command, faint, onlyIf } from '../ui/parts.js';
import { table } from '../ui/table.js';

/** The share of a disk at which the alert LockstepDiskFilling fires. */
const DISK_WARNING = 0.85;

/**
 * One for each name: while a node refills a new disk, the cluster lists its old one too.
 * @param {NodeStatus[]} nodes
 */
export const currentNodes = (nodes) => nodes.filter((node) => node.standing !== 'NODE_STANDING_REPLACED');

/**
 * @param {NodeStatus[]} nodes
 * @param {string} controller
 */
export function nodesTable(nodes, controller) {
  const columns = /** @type {import('../ui/table.js').Column<NodeStatus>[]} */ ([
    {
      label: 'Node',
      cell: ({ name }) => html`<b>${name}</b> ${onlyIf(name === controller, badge('plain', 'controller'))}`,
    },
    { label: 'State', cell: stateOf },
    { label: 'Address', cell: ({ address, rack }) => html`${address} ${faint(rack)}` },
    { label: 'Version', cell: ({ version }) => version || UNKNOWN },
    { label: 'Leaders', look: 'number', cell: ({ up, leaders }) => (up ? count(leaders) : UNKNOWN) },
    { label: 'Replicas', look: 'number', cell: ({ replicas }) => count(replicas) },
    { label: 'Disk', cell: diskOf },
  ]);
  const adviceFor = (/** @type {NodeStatus} */ node) => adviceOn(node, Boolean(controller));
  if (nodes.some(adviceFor)) columns.push({ label: 'What to do', look: 'wide', cell: adviceFor });
  return table({ rows: nodes, key: (node) => node.name, columns });
}

/** @param {NodeStatus} node */
function stateOf({ up, standing, refillingReplicas }) {
  if (standing === 'NODE_STANDING_EVICTED') return badge('warn', 'evicted');
  if (!up) return badge('bad', 'no answer');
  if (standing === 'NODE_STANDING_DRAINING') return badge('busy', 'decommissioning');
  return refillingReplicas === undefined ? badge('good', 'up') : badge('busy', 'refilling');
}

/** @param {NodeStatus} node */
const diskShare = ({ diskUsedBytes: used, diskFreeBytes: free }) => Number(used) / (Number(used) + Number(free));

/** @param {NodeStatus} node */
function diskOf(node) {
  if (node.diskFreeBytes === undefined) return UNKNOWN;
  const share = diskShare(node) || 0;
  return html`
    <span class="gauge ${share > DISK_WARNING ? 'warn' : 'busy'}">
      <progress value=${share} aria-label="Disk used"></progress>${size(node.diskFreeBytes)} free
    </span>
  `;
}

/**
 * @param {NodeStatus} node
 * @param {boolean} hasController
 */
function adviceOn(node, hasController) {
  const { name, up, standing, refillingReplicas } = node;
  if (standing === 'NODE_STANDING_EVICTED') {
    return html`Start it to give it replicas again, or remove it: ${command(`cluster decommission ${name}`)}`;
  }
  if (!up && !hasController) return 'Start it, or restore its network.';
  if (!up && standing === 'NODE_STANDING_ABSENT') return 'Start it. Meanwhile any spare node takes its replicas.';
  if (!up) return html`Start it. If it will be down for long: ${command(`cluster evict ${name}`)}`;
  if (standing === 'NODE_STANDING_DRAINING') return 'Wait: it stops once its replicas have moved.';
  if (refillingReplicas !== undefined) {
    return `Wait: its new disk lacks ${counted(refillingReplicas, 'replica')}. Replace no other disk meanwhile.`;
  }
  return onlyIf(
    diskShare(node) > DISK_WARNING,
    'Its disk is filling. Shorten a retention, delete a topic or add a node.',
  );
}

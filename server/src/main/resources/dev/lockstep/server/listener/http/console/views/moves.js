import { html } from 'lit-html';
import { cancelMove } from '../actions/partition.js';
import { byteRate, counted, duration, size } from '../format.js';
import { actionButton } from '../ui/action.js';
import { partitionLink, partitionName } from '../ui/links.js';
import { command, onlyIf } from '../ui/parts.js';
import { table } from '../ui/table.js';

const MAX_SHOWN = 50;

/** @type {Record<Move['cause'], string>} */
const CAUSES = {
  MOVE_CAUSE_UNSPECIFIED: '',
  MOVE_CAUSE_REQUESTED: 'Requested',
  MOVE_CAUSE_BALANCE: 'Balancing',
  MOVE_CAUSE_REPAIR: 'Lacks a replica',
  MOVE_CAUSE_DECOMMISSION: 'Decommissioning',
  MOVE_CAUSE_SURPLUS: 'Too many replicas',
};

/**
 * @param {Move[]} moves
 * @param {Viewer} viewer
 */
export function movesTable(moves, viewer) {
  const more = moves.length - MAX_SHOWN;
  return html`
    ${table({
      rows: moves.slice(0, MAX_SHOWN),
      key: partitionName,
      columns: [
        { label: 'Partition', cell: partitionLink },
        { label: 'From', cell: ({ from }) => from.join(', ') || '–' },
        { label: 'To', cell: ({ to }) => to.join(', ') || '–' },
        { label: 'Why', cell: ({ cause }) => CAUSES[cause] },
        { label: 'Progress', cell: progressOf },
        { label: 'State', look: 'wide', cell: stateOf },
        {
          label: 'Action',
          cell: (move) => onlyIf(viewer.mayAdminCluster && canCancel(move), actionButton(cancelMove(move))),
        },
      ],
    })}
    <p class="footnote">
      ${onlyIf(more > 0, html`${command('cluster moves')} lists ${counted(more, 'more move')}.`)} To slow moves down or
      speed them up: ${command('cluster throttle RATE')}
    </p>
  `;
}

/** @param {Move} move */
const canCancel = ({ cause, stopping }) => !stopping && ['MOVE_CAUSE_REQUESTED', 'MOVE_CAUSE_BALANCE'].includes(cause);

/** @param {Move} move */
const progressOf = ({ copiedBytes, totalBytes }) => html`
  <span class="gauge busy">
    <progress value=${Number(copiedBytes) / Number(totalBytes) || 0} aria-label="Copied"></progress>
    ${size(copiedBytes)} of ${size(totalBytes)}
  </span>
`;

/** @param {Move} move */
function stateOf({ stopping, blocked, bytesPerSecond, timeLeftMs }) {
  if (stopping) return 'Stopping';
  return (
    blocked || (timeLeftMs === undefined ? 'Under way' : `${byteRate(bytesPerSecond)}, ${duration(timeLeftMs)} left`)
  );
}

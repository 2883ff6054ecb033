// Loads the view that the link names, draws it, and keeps it fresh.

import { render } from 'lit-html';
import { get, isTemporary, messageOf, needsSignIn } from './api.js';
import { Place, linkTo, watchPlace } from './place.js';
import { closeActions } from './ui/action.js';
import { syncPanel } from './ui/panel.js';
import { notice } from './ui/parts.js';
import { shell } from './ui/shell.js';
import { auditView } from './views/audit.js';
import { clusterView } from './views/cluster.js';
import { groupView } from './views/group.js';
import { groupsView } from './views/groups.js';
import { signInPage } from './views/sign-in.js';
import { topicView } from './views/topic.js';
import { topicsView } from './views/topics.js';
import { transactionView, transactionsView } from './views/transactions.js';

const REFRESH_MS = 3000;
const TYPING_PAUSE_MS = 250;

/** For each section, the view of the whole and that of one of its things. */
const VIEWS = new Map([
  ['cluster', [clusterView]],
  ['topics', [topicsView, topicView]],
  ['groups', [groupsView, groupView]],
  ['transactions', [transactionsView, transactionView]],
  ['audit', [auditView]],
]);

/** @type {import('./ui/shell.js').Shown | undefined} */
let shown;
let loading = new AbortController();
let timer = 0;

/**
 * Gives up what is being loaded, and runs the step.
 * @param {number} delayMs
 * @param {() => unknown} step
 */
function schedule(delayMs, step) {
  loading.abort();
  loading = new AbortController();
  clearTimeout(timer);
  timer = setTimeout(step, delayMs);
}

/** @param {boolean} isRefresh whether the timer asks for it, and not the user */
async function load(isRefresh) {
  const { signal } = loading;
  const asked = Place.current();
  let viewer = shown?.viewer;
  try {
    viewer = await get('viewer', {}, signal);
    const place = asked.path.length > 0 ? asked : new Place([viewer.mayReadCluster ? 'cluster' : 'topics'], {});
    const page = await viewOf(place)({ place, viewer, signal });
    if (signal.aborted) return;
    draw(isRefresh && shown && hasSelection() ? { ...shown, paused: true } : { place, viewer, page, at: Date.now() });
  } catch (failure) {
    if (signal.aborted) return;
    if (needsSignIn(failure)) return askToSignIn();
    draw(afterFailure(failure, asked, viewer));
  }
  schedule(REFRESH_MS, refresh);
}

/** Each load asks every node, so a tab that nobody sees waits. */
function refresh() {
  if (!document.hidden) load(true);
}

/** @param {Place} place */
function viewOf({ path: [section, name] }) {
  const view = VIEWS.get(section)?.[name === undefined ? 0 : 1];
  if (!view) throw new Error('The console has no such view.');
  return view;
}

/** New numbers would replace the text that the user has selected. */
const hasSelection = () => getSelection()?.isCollapsed === false;

/**
 * What was last known stays through an outage, marked as old.
 * @param {unknown} failure
 * @param {Place} place
 * @param {Viewer | undefined} viewer
 * @returns {import('./ui/shell.js').Shown}
 */
function afterFailure(failure, place, viewer) {
  const isSameView = place.path.length === 0 || (shown && linkTo(shown.place.path) === linkTo(place.path));
  if (isTemporary(failure) && isSameView && shown?.at) {
    return { ...shown, viewer, page: { ...shown.page, panel: undefined }, problem: messageOf(failure) };
  }
  return { place, viewer, page: { title: 'Nothing to show', content: notice('bad', messageOf(failure)) } };
}

/** @param {import('./ui/shell.js').Shown} next */
function draw(next) {
  const hasMoved = shown && shown.place.path.slice(0, 2).join('/') !== next.place.path.slice(0, 2).join('/');
  shown = next;
  document.title = `${next.page.title} · Lockstep`;
  render(shell(next), document.body);
  if (hasMoved) {
    scrollTo(0, 0);
    document.querySelector('main')?.focus({ preventScroll: true });
  }
  syncPanel(next.page.panel);
}

function askToSignIn() {
  shown = undefined;
  closeActions();
  document.title = 'Sign in · Lockstep';
  render(signInPage(), document.body);
  document.querySelector('input')?.focus();
}

watchPlace((typing) => schedule(typing ? TYPING_PAUSE_MS : 0, () => load(false)));
document.addEventListener('visibilitychange', () => shown && schedule(0, refresh));
load(false);

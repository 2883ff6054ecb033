// What surrounds every view.

import { html } from 'lit-html';
import { keyed } from 'lit-html/directives/keyed.js';
import { post } from '../api.js';
import { time } from '../format.js';
import { linkTo, reload } from '../place.js';
import { panelDialog } from './panel.js';
import { notice } from './parts.js';

/**
 * @typedef {object} Shown
 * @property {import('../place.js').Place} place
 * @property {Page} page
 * @property {Viewer} [viewer]
 * @property {number} [at] when the page's data was loaded
 * @property {string} [problem] why it could not be loaded again
 * @property {boolean} [paused] whether newer data is held back
 */

/** @param {Shown} shown */
export function shell(shown) {
  const { place, page, viewer, problem } = shown;
  return html`
    <button class="skip" @click=${() => document.querySelector('main')?.focus()}>Skip to the content</button>
    <header class="bar">
      <a class="brand" href="#/"><img src="console/icon.svg" alt="" />Lockstep</a>
      <nav aria-label="Sections">${viewer && sections(viewer, place.path[0])}</nav>
      <div class="account">${freshness(shown)}${viewer && account(viewer)}</div>
    </header>
    <main tabindex="-1">
      ${warning(shown)}
      <div class=${problem ? 'view stale' : 'view'}>${keyed(linkTo(place.path.slice(0, 2)), page.content)}</div>
    </main>
    ${panelDialog(page.panel)}
  `;
}

/**
 * @param {Viewer} viewer
 * @param {string} current
 */
function sections(viewer, current) {
  return [
    ...(viewer.mayReadCluster ? ['Cluster'] : []),
    ...['Topics', 'Groups', 'Transactions'],
    ...(viewer.mayAdminCluster ? ['Audit'] : []),
  ].map((label) => {
    const section = label.toLowerCase();
    return html`<a href=${linkTo([section])} aria-current=${section === current ? 'page' : 'false'}>${label}</a>`;
  });
}

/** @param {Shown} shown */
function freshness({ viewer, at, problem, paused }) {
  if (!viewer || !at) return undefined;
  const state = problem ? 'Not current' : paused ? 'Paused for your selection' : `Live from ${viewer.node}`;
  return html`<span class="freshness ${problem || paused ? 'warn' : 'good'}">${state}</span>`;
}

/** @param {Viewer} viewer */
function account({ caller, credential }) {
  if (credential === 'NONE') return html`<span title="Without TLS, everyone may do everything.">No sign-in</span>`;
  return html`
    <span class="caller">${caller}${credential === 'CERTIFICATE' ? ' (by certificate)' : ''}</span>
    ${credential === 'COOKIE' ? html`<button @click=${signOut}>Sign out</button>` : undefined}
  `;
}

/** If the call fails, the view goes on, and says that the node does not answer. */
const signOut = () => post('sign-out', {}).then(reload, reload);

/** @param {Shown} shown */
function warning({ viewer, at, problem }) {
  if (problem && at) return notice('bad', `${problem} What you see is from ${time(at)}, and may no longer be true.`);
  if (!viewer || viewer.hasController) return undefined;
  return notice(
    'bad',
    `Node ${viewer.node} knows no controller, as when most nodes are down or it is cut off from them. ` +
      'It shows its own copy of the metadata, which may be out of date.',
  );
}

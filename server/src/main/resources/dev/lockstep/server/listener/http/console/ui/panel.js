// The panel beside a view. It is a modal dialog, so the browser keeps the focus in it, and gives it back.

import { html } from 'lit-html';
import { messageOf, needsSignIn } from '../api.js';
import { Place, go } from '../place.js';
import { notice } from './parts.js';

const dialog = () => /** @type {HTMLDialogElement} */ (document.getElementById('panel'));

/**
 * A panel that cannot be loaded says why, and leaves its view as it is.
 * @param {string} parameter
 * @param {string} title
 * @param {() => Promise<Content>} load
 * @returns {Promise<Panel>}
 */
export async function loadPanel(parameter, title, load) {
  try {
    return { parameter, title, content: await load() };
  } catch (failure) {
    if (needsSignIn(failure)) throw failure;
    return { parameter, title, content: notice('bad', messageOf(failure)) };
  }
}

/** @param {Panel | undefined} panel */
export function panelDialog(panel) {
  const close = () => {
    dialog().close();
    if (panel) go(Place.current().with({ [panel.parameter]: undefined }));
  };
  return html`
    <dialog id="panel" class="panel" aria-labelledby="panel-title" @cancel=${close}>
      <header>
        <h2 id="panel-title">${panel?.title}</h2>
        <button @click=${close}>Close</button>
      </header>
      ${panel?.content}
    </dialog>
  `;
}

/**
 * Opens or closes the dialog, once it is drawn.
 * @param {Panel | undefined} panel
 */
export function syncPanel(panel) {
  if (!panel) dialog().close();
  else if (!dialog().open) dialog().showModal();
}

// The dialog of an action: a form if it needs one, then a confirmation, then what came of it.

import { html, render } from 'lit-html';
import { messageOf } from '../api.js';
import { reload } from '../place.js';
import { notice, onSubmit, onlyIf } from './parts.js';

/**
 * @typedef {object} Review what the user is asked to confirm
 * @property {Content} content
 * @property {string} verb the label of the button
 * @property {boolean} [dangerous]
 * @property {(progress: (content: Content) => void, signal: AbortSignal) => Promise<Content>} run
 *
 * @typedef {object} Action
 * @property {string} title
 * @property {Content} [form]
 * @property {(values: Record<string, string>) => Review | Promise<Review>} review
 *
 * @typedef {object} Stage
 * @property {Review} [review]
 * @property {Content} [outcome]
 * @property {boolean} [busy]
 * @property {string} [failure]
 */

/**
 * @param {Action} action
 * @param {string} [label]
 */
export const actionButton = (action, label = action.title) =>
  html`<button @click=${() => new ActionDialog(action).open()}>${label}</button>`;

export function closeActions() {
  document.querySelectorAll('dialog').forEach((dialog) => dialog.close());
}

class ActionDialog {
  #action;
  #dialog = document.createElement('dialog');
  #closed = new AbortController();

  /** @type {Stage} */
  #stage = {};

  /** @param {Action} action */
  constructor(action) {
    this.#action = action;
  }

  async open() {
    this.#dialog.className = 'action';
    this.#dialog.ariaLabel = this.#action.title;
    this.#dialog.addEventListener('close', () => {
      this.#closed.abort();
      this.#dialog.remove();
    });
    document.body.append(this.#dialog);
    this.#show(this.#action.form ? {} : { review: await this.#action.review({}) });
    this.#dialog.showModal();
  }

  /** @param {Stage} stage */
  #show(stage) {
    this.#stage = stage;
    render(this.#template(), this.#dialog);
  }

  /**
   * Goes to the stage that the step returns, or stays and says why not.
   * @param {() => Promise<Stage>} step
   */
  async #advance(step) {
    const before = this.#stage;
    if (before.busy) return;
    this.#show({ ...before, busy: true, failure: undefined });
    this.#show(await step().catch((failure) => ({ ...before, failure: messageOf(failure) })));
    // On the harmless button, so that a second Enter confirms nothing.
    /** @type {HTMLElement | null} */ (this.#dialog.querySelector('.dismiss'))?.focus();
  }

  /** @param {Record<string, string>} values */
  #submit(values) {
    const { review } = this.#stage;
    return this.#advance(async () => {
      if (!review) return { review: await this.#action.review(values) };
      const progress = (/** @type {Content} */ outcome) => this.#show({ outcome, busy: true });
      return { outcome: await review.run(progress, this.#closed.signal).finally(reload) };
    });
  }

  #template() {
    const { title, form } = this.#action;
    const { review, outcome, busy, failure } = this.#stage;
    const look = review?.dangerous ? 'dangerous' : 'primary';
    return html`
      <form @submit=${onSubmit((values) => this.#submit(values))} aria-busy=${Boolean(busy)}>
        <h2>${title}</h2>
        <div class="fields" ?hidden=${Boolean(review || outcome)}>${form}</div>
        ${outcome ?? review?.content} ${failure && notice('bad', failure)}
        <footer>
          <button type="button" class="dismiss" @click=${() => this.#dialog.close()}>
            ${outcome || busy ? 'Close' : 'Cancel'}
          </button>
          ${onlyIf(review && form, html`<button type="button" ?disabled=${busy} @click=${() => this.#back()}>Back</button>`)}
          ${onlyIf(!outcome, html`<button class=${look} ?disabled=${busy}>${review?.verb ?? 'Review'}</button>`)}
        </footer>
      </form>
    `;
  }

  #back() {
    this.#show({});
    /** @type {HTMLElement | null} */ (this.#dialog.querySelector('input, select'))?.focus();
  }
}

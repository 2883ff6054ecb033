// The small things that views are made of.

import { html } from 'lit-html';
import { linkTo } from '../place.js';

export const UNKNOWN = html`<span class="unknown">unknown</span>`;

/**
 * @template T
 * @param {T | undefined} value
 * @param {(value: T) => Content} format
 */
export const known = (value, format) => (value === undefined ? UNKNOWN : format(value));

/**
 * @param {unknown} condition
 * @param {Content} content
 */
export const onlyIf = (condition, content) => (condition ? content : undefined);

/** @param {Content} content */
export const faint = (content) => html`<span class="faint">${content}</span>`;

/** @param {string} line */
export const command = (line) => html`<code>lockstep ${line}</code>`;

/**
 * @param {Tone} tone
 * @param {Content} text
 */
export const badge = (tone, text) => html`<span class="badge ${tone}">${text}</span>`;

/**
 * @param {Tone} tone
 * @param {Content} content
 */
export const notice = (tone, content) =>
  html`<p class="notice ${tone}" role=${tone === 'bad' ? 'alert' : 'status'}>${content}</p>`;

/**
 * @param {string} title
 * @param {{section?: string, beside?: Content, actions?: Content}} [around]
 */
export function heading(title, { section, beside, actions } = {}) {
  return html`
    <header class="heading">
      ${section && html`<a class="up" href=${linkTo([section.toLowerCase()])}>${section}</a>`}
      <h1>${title}</h1>
      ${beside}
      <div class="actions">${actions}</div>
    </header>
  `;
}

/**
 * @param {string} title
 * @param {Content} content
 * @param {Content} [tools]
 */
export function card(title, content, tools) {
  return html`
    <section class="card" aria-label=${title}>
      <header>
        <h2>${title}</h2>
        ${tools}
      </header>
      ${content}
    </section>
  `;
}

/** @typedef {[label: string, value: Content, tone?: Tone]} Fact */

/**
 * @param {'tiles' | 'facts'} look
 * @param {Fact[]} items
 */
function definitions(look, items) {
  const item = (/** @type {Fact} */ [label, value, tone = 'plain']) =>
    html`<div class=${tone}>
      <dt>${label}</dt>
      <dd>${value}</dd>
    </div>`;
  return html`<dl class=${look}>${items.map(item)}</dl>`;
}

/** @param {Fact[]} items the figures at the top of a view */
export const tiles = (items) => definitions('tiles', items);

/** @param {Fact[]} items */
export const facts = (items) => definitions('facts', items);

/**
 * @param {string} label
 * @param {Content} control
 * @param {Content} [hint]
 */
export const field = (label, control, hint) =>
  html`<label class="field"><span>${label}</span>${control}${hint && html`<small>${hint}</small>`}</label>`;

/**
 * @param {string} name
 * @param {[value: string, label: string][]} options
 * @param {string} [chosen]
 */
export const choice = (name, options, chosen) => html`
  <select name=${name}>
    ${options.map(([value, label]) => html`<option value=${value} ?selected=${value === chosen}>${label}</option>`)}
  </select>
`;

/**
 * A handler for a form's submit event, which gets the values of its controls by name.
 * @param {(values: Record<string, string>) => unknown} handle
 */
export const onSubmit = (handle) => (/** @type {SubmitEvent} */ event) => {
  event.preventDefault();
  const values = new FormData(/** @type {HTMLFormElement} */ (event.target));
  handle(Object.fromEntries([...values].map(([name, value]) => [name, String(value)])));
};

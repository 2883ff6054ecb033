// Tables. The node filters, sorts and pages the long ones, as the link's parameters say.

import { html } from 'lit-html';
import { repeat } from 'lit-html/directives/repeat.js';
import { count } from '../format.js';
import { Place, goAsTyped } from '../place.js';

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} label
 * @property {(row: Row) => Content} cell
 * @property {string} [sort] the field by which the node can sort for it
 * @property {'number' | 'wide'} [look]
 */

/**
 * @typedef {object} Listing
 * @property {Place} place
 * @property {Paging} paging
 * @property {{sort: string, descending: boolean}} [order]
 */

/**
 * @template Row
 * @param {object} table
 * @param {Row[]} table.rows
 * @param {(row: Row) => unknown} table.key a row keeps its element, and so the focus, while this stays the same
 * @param {Column<Row>[]} table.columns
 * @param {string} [table.empty]
 * @param {Listing} [table.listing]
 */
export function table({ rows, key, columns, empty, listing }) {
  if (rows.length === 0) {
    return html`<p class="empty">${listing?.place.query.filter ? 'Nothing matches the filter.' : empty}</p>`;
  }
  const cells = (/** @type {Row} */ row) =>
    columns.map(
      ({ label, cell, look }) => html`<td class=${look ?? ''} data-label=${label}><div>${cell(row)}</div></td>`,
    );
  return html`
    <div class="scroller">
      <table>
        <thead>
          <tr>
            ${columns.map((column) => header(column, listing))}
          </tr>
        </thead>
        <tbody>
          ${repeat(
            rows,
            key,
            (row) =>
              html`<tr>
                ${cells(row)}
              </tr>`,
          )}
        </tbody>
      </table>
    </div>
    ${listing && pager(listing)}
  `;
}

/**
 * @param {Omit<Column<unknown>, 'cell'>} column
 * @param {Listing} [listing]
 */
function header({ label, sort, look }, listing) {
  if (!sort || !listing?.order) return html`<th scope="col" class=${look ?? ''}>${label}</th>`;
  const { place, order } = listing;
  const isSorted = order.sort === sort;
  // The largest numbers and the worst states are what one looks for.
  const descending = isSorted ? !order.descending : look === 'number' || sort === 'state';
  const direction = order.descending ? 'descending' : 'ascending';
  return html`
    <th scope="col" class=${look ?? ''} aria-sort=${isSorted ? direction : 'none'}>
      <a href=${place.with({ sort, descending, page: undefined })}>${label}</a>
    </th>
  `;
}

/** @param {Listing} listing */
function pager({ place, paging: { page, pageSize, total } }) {
  if (total <= pageSize) return undefined;
  const last = Math.ceil(total / pageSize) - 1;
  const step = (/** @type {string} */ label, /** @type {number} */ to) =>
    html`<a class="button" href=${place.with({ page: to })} aria-disabled=${to === page}>${label}</a>`;
  return html`
    <nav class="pager" aria-label="Pages">
      <span>${count(page * pageSize + 1)}–${count(Math.min(total, (page + 1) * pageSize))} of ${count(total)}</span>
      ${step('First', 0)} ${step('Previous', Math.max(0, page - 1))} ${step('Next', Math.min(last, page + 1))}
      ${step('Last', last)}
    </nav>
  `;
}

/**
 * @param {Place} place
 * @param {string} label
 */
export function filterBox(place, label) {
  const follow = (/** @type {{target: HTMLInputElement}} */ { target }) =>
    goAsTyped(Place.current().with({ filter: target.value, page: undefined }));
  return html`
    <input type="search" placeholder=${label} aria-label=${label} .value=${place.query.filter ?? ''} @input=${follow} />
  `;
}

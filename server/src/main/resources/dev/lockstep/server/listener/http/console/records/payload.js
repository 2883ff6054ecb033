// Shows a key, a value or a header for what it is: absent, empty, text, JSON or bytes.

import { html } from 'lit-html';
import { size } from '../format.js';
import { badge, faint, onlyIf } from '../ui/parts.js';
import { bytesOf, hexDump, hexOf, indentJson, lossyTextOf, textOf } from './bytes.js';

/** More would make the page slow. The download has the rest. */
const MAX_SHOWN_BYTES = 128 << 10;

const MAX_HEX_IN_LINE = 48;

export const TOMBSTONE = badge('warn', 'tombstone');
export const NO_KEY = badge('plain', 'no key');

/**
 * In one line.
 * @param {Base64 | undefined} encoded
 * @param {Content} ifAbsent
 * @param {number} [trueSize] if only the beginning may be given
 */
export function excerpt(encoded, ifAbsent, trueSize = 0) {
  if (encoded === undefined) return ifAbsent;
  if (encoded === '') return badge('plain', 'empty');
  const bytes = bytesOf(encoded);
  const text = textOf(bytes, bytes.length < trueSize);
  if (text !== undefined) return html`<samp>${text}${onlyIf(bytes.length < trueSize, '…')}</samp>`;
  const hex = hexOf(bytes.subarray(0, MAX_HEX_IN_LINE));
  return html`${badge('busy', 'bytes')} <samp>${hex}${onlyIf(bytes.length > MAX_HEX_IN_LINE, '…')}</samp>`;
}

/**
 * In full, in each form that fits it.
 * @param {'Key' | 'Value'} title
 * @param {Base64 | undefined} encoded
 * @param {number} trueSize
 * @param {Content} ifAbsent
 */
export function payload(title, encoded, trueSize, ifAbsent) {
  if (!encoded)
    return html`<h3>${title}</h3>
      <p>${excerpt(encoded, ifAbsent)}</p>`;
  const all = bytesOf(encoded);
  const bytes = all.subarray(0, MAX_SHOWN_BYTES);
  const forms = formsOf(bytes, bytes.length < trueSize);
  // The style sheet shows the form whose button is checked.
  const form = (/** @type {[string, string]} */ [name, text], /** @type {number} */ index) => html`
    <label><input type="radio" name=${title} ?checked=${index === 0} />${name}</label>
    <pre>${text}</pre>
  `;
  return html`
    <h3>
      ${title}
      ${faint(bytes.length < trueSize ? `the first ${size(bytes.length)} of ${size(trueSize)}` : size(trueSize))}
      ${onlyIf(all.length === trueSize, html`<button @click=${() => download(all, title)}>Download</button>`)}
    </h3>
    <div class="forms" role="radiogroup" aria-label=${title}>${forms.map(form)}</div>
  `;
}

/**
 * The best comes first.
 * @param {Uint8Array} bytes
 * @param {boolean} isCut
 * @returns {[string, string][]}
 */
function formsOf(bytes, isCut) {
  const text = textOf(bytes, isCut);
  if (text === undefined)
    return [
      ['Bytes', hexDump(bytes)],
      ['Text', lossyTextOf(bytes)],
    ];
  const json = indentJson(text);
  /** @type {[string, string][]} */
  const plain = [
    ['Text', text],
    ['Bytes', hexDump(bytes)],
  ];
  return json === undefined ? plain : [['JSON', json], ...plain];
}

/**
 * @param {Uint8Array<ArrayBuffer>} bytes
 * @param {string} name
 */
function download(bytes, name) {
  const href = URL.createObjectURL(new Blob([bytes], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: `${name.toLowerCase()}.bin` }).click();
  URL.revokeObjectURL(href);
}

// A record's bytes as text, JSON or hex. None of them ever becomes markup.

const HEX_PREFIX = 'hex:';
const HEX_ROW_BYTES = 16;

/** Characters that print as nothing, or that reorder the text around them. */
const UNPRINTABLE = /[^\P{Cc}\t\n\r]|\p{Bidi_Control}/u;

const JSON_TOKEN = /"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s{}[\],:"]+/g;

/** Deeper levels are not indented further, or the text could grow a thousandfold. */
const MAX_JSON_INDENT = 16;

/** @param {Base64} encoded */
export const bytesOf = (encoded) => Uint8Array.from(atob(encoded), (character) => character.charCodeAt(0));

/**
 * A key as the user gives it: text, or hex digits after "hex:".
 * @param {string} typed
 * @returns {Base64}
 */
export function parseKey(typed) {
  if (!typed.startsWith(HEX_PREFIX)) return btoa(String.fromCharCode(...new TextEncoder().encode(typed)));
  const digits = typed.slice(HEX_PREFIX.length).replaceAll(' ', '');
  if (!/^([0-9a-f]{2})*$/i.test(digits)) throw new Error(`Give pairs of hex digits after “${HEX_PREFIX}”.`);
  return btoa(digits.replace(/../g, (pair) => String.fromCharCode(parseInt(pair, 16))));
}

/**
 * Undefined unless the bytes are printable UTF-8.
 * @param {Uint8Array} bytes
 * @param {boolean} isCut whether they may end in the middle of a character
 */
export function textOf(bytes, isCut) {
  try {
    const text = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes, { stream: isCut });
    return UNPRINTABLE.test(text) ? undefined : text;
  } catch {
    return undefined;
  }
}

/**
 * Whatever the bytes are, with U+FFFD for what cannot be printed.
 * @param {Uint8Array} bytes
 */
export const lossyTextOf = (bytes) => new TextDecoder().decode(bytes).replace(new RegExp(UNPRINTABLE, 'gu'), '\ufffd');

/** @param {Uint8Array} bytes */
export const hexOf = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join(' ');

/** @param {Uint8Array} bytes */
export function hexDump(bytes) {
  const rows = [];
  for (let start = 0; start < bytes.length; start += HEX_ROW_BYTES) {
    const row = bytes.subarray(start, start + HEX_ROW_BYTES);
    const ascii = String.fromCharCode(...row).replace(/[^ -~]/g, '.');
    rows.push(`${start.toString(16).padStart(6, '0')}  ${hexOf(row).padEnd(3 * HEX_ROW_BYTES)} ${ascii}`);
  }
  return rows.join('\n');
}

/**
 * Undefined unless the text is a JSON object or array. Only white space changes: parsing and printing
 * would round large numbers, and drop repeated names.
 * @param {string} text
 */
export function indentJson(text) {
  try {
    if (!(JSON.parse(text) instanceof Object)) return undefined;
  } catch {
    return undefined;
  }
  let depth = 0;
  const newLine = (/** @type {number} */ change) => `\n${'  '.repeat(Math.min(MAX_JSON_INDENT, (depth += change)))}`;
  return Array.from(text.matchAll(JSON_TOKEN), ([token]) => {
    if (token === '{' || token === '[') return token + newLine(1);
    if (token === '}' || token === ']') return newLine(-1) + token;
    if (token === ',') return token + newLine(0);
    return token === ':' ? ': ' : token;
  }).join('');
}

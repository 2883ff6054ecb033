// Numbers and times as text. Times are in UTC, like those in the nodes' logs.

const SIZE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];
const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

/** @type {[string, number][]} */
const TIME_UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
];

/** @param {Int64 | number} value */
export const count = (value) => BigInt(value).toLocaleString('en');

/** @param {Int64 | number} value */
export const compact = (value) => COMPACT.format(Number(value));

/**
 * @param {Int64 | number} value
 * @param {string} noun in the singular
 */
export const counted = (value, noun) => `${count(value)} ${noun}${Number(value) === 1 ? '' : 's'}`;

/** @param {Int64 | number} bytes */
export function size(bytes) {
  const power = Math.min(SIZE_UNITS.length - 1, Math.floor(Math.log2(Math.max(1, Number(bytes))) / 10));
  return `${Number((Number(bytes) / 1024 ** power).toFixed(power > 0 ? 1 : 0))} ${SIZE_UNITS[power]}`;
}

/** @param {Int64 | number} bytesPerSecond */
export const byteRate = (bytesPerSecond) => `${size(bytesPerSecond)}/s`;

/** @param {number} perSecond */
export const rate = (perSecond) => `${compact(perSecond)}/s`;

/**
 * In its two largest units, as in "3 h 20 min".
 * @param {Int64 | number} milliseconds
 */
export function duration(milliseconds) {
  const ms = Number(milliseconds);
  const index = TIME_UNITS.findIndex(([, length]) => ms >= length);
  if (index < 0) return `${Number(ms.toPrecision(3))} ms`;
  const [[unit, length], smaller] = TIME_UNITS.slice(index);
  if (!smaller) return `${Number((ms / length).toFixed(ms < 10_000 ? 1 : 0))} ${unit}`;
  const rest = Math.floor((ms % length) / smaller[1]);
  return `${Math.floor(ms / length)} ${unit}${rest > 0 ? ` ${rest} ${smaller[0]}` : ''}`;
}

/**
 * A producer may give a timestamp that is no date.
 * @param {Int64 | number} epochMs
 */
export function preciseTime(epochMs) {
  const date = new Date(Number(epochMs));
  return Number.isNaN(date.getTime()) ? `${epochMs} ms` : date.toISOString().replace('T', ' ').replace('Z', '');
}

/** @param {Int64 | number} epochMs */
export const time = (epochMs) => `${preciseTime(epochMs).slice(0, 19)} UTC`;

/**
 * @param {string} text the value of an input of type datetime-local, which is taken to be in UTC
 * @returns {number} milliseconds since 1970
 */
export function parseTime(text) {
  const epochMs = Date.parse(`${text}Z`);
  if (Number.isNaN(epochMs)) throw new Error('Give a date and a time.');
  return epochMs;
}

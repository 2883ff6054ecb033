// Calls the node that served the page. Paths are relative, so a proxy may put it under any prefix.

import { queryString } from './place.js';

/** Longer than the node takes to give up on an answer. */
const TIMEOUT_MS = 35_000;

/** A read that takes longer is given up, so that what is shown can be marked as old. */
const READ_TIMEOUT_MS = 10_000;

export class ApiError extends Error {
  /**
   * @param {number} status of the response, or 0 if there was none
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} failure */
export const needsSignIn = (failure) => failure instanceof ApiError && failure.status === 401;

/**
 * Whether the same call may succeed later.
 * @param {unknown} failure
 */
export const isTemporary = (failure) => failure instanceof ApiError && (failure.status === 0 || failure.status >= 500);

/** @param {unknown} failure */
export const messageOf = (failure) => (failure instanceof Error ? failure.message : String(failure));

/**
 * @template {keyof Reads} Name
 * @param {Name} name
 * @param {Query} query
 * @param {AbortSignal} [signal]
 * @returns {Promise<Reads[Name]>}
 */
export function get(name, query, signal) {
  return call(name + queryString(query), {}, READ_TIMEOUT_MS, signal);
}

/**
 * @template {keyof Posts} Name
 * @param {Name} name
 * @param {Posts[Name][0]} request
 * @param {AbortSignal} [signal]
 * @returns {Promise<Posts[Name][1]>}
 */
export function post(name, request, signal) {
  const headers = { 'Content-Type': 'application/json' };
  return call(name, { method: 'POST', headers, body: JSON.stringify(request) }, TIMEOUT_MS, signal);
}

/**
 * @param {string} path
 * @param {RequestInit} options
 * @param {number} timeoutMs
 * @param {AbortSignal} [signal]
 */
async function call(path, options, timeoutMs, signal) {
  const signals = [AbortSignal.timeout(timeoutMs), ...(signal ? [signal] : [])];
  let response, text;
  try {
    response = await fetch(`api/${path}`, { ...options, signal: AbortSignal.any(signals) });
    text = await response.text();
  } catch {
    throw new ApiError(0, 'This node does not answer. Any other node has the same console.');
  }
  if (!response.ok) {
    // Anything else is a proxy's page.
    const isOwn = response.headers.get('Content-Type')?.startsWith('text/plain');
    throw new ApiError(response.status, isOwn ? text.trim() : `The answer was HTTP ${response.status}.`);
  }
  return JSON.parse(text);
}

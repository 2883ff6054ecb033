// Reads or follows a topic in steps. Each step is bounded by the node, and says what is left.

import { isTemporary, messageOf, post } from '../api.js';

const PAGE_RECORDS = 50;
const MAX_RECORDS_KEPT = 500;

/** A step takes about a second. After so many, the user is asked whether to go on. */
const MAX_STEPS = 30;

const TAIL_PAUSE_MS = 1000;

export class Search {
  /** @type {FoundRecord[]} */
  records = [];

  /** Why a partition could not be read, by its number. @type {Record<string, string>} */
  failures = {};

  /** Why the last step failed. @type {string | undefined} */
  problem;

  scanned = 0;

  /** Whether a tail has left out records that came faster than it shows them. */
  hasSkipped = false;

  /** Undefined before the first step. @type {OffsetRange[] | undefined} */
  #ranges;

  /** @type {AbortController | undefined} */
  #run;

  #request;
  #onChange;

  /**
   * @param {SearchRequest} request
   * @param {boolean} isTail
   * @param {() => void} onChange
   */
  constructor(request, isTail, onChange) {
    this.#request = request;
    this.isTail = isTail;
    this.#onChange = onChange;
  }

  get isRunning() {
    return this.#run !== undefined;
  }

  get isComplete() {
    return this.#ranges?.length === 0;
  }

  /** Finds another page of records, or follows the topic until it is stopped. */
  async start() {
    const { signal } = (this.#run = new AbortController());
    this.#onChange();
    try {
      await (this.isTail ? this.#follow(signal) : this.#findPage(signal));
    } catch (failure) {
      if (!signal.aborted) this.problem = messageOf(failure);
    }
    if (!signal.aborted) this.stop();
  }

  stop() {
    this.#run?.abort();
    this.#run = undefined;
    this.#onChange();
  }

  /** @param {AbortSignal} signal */
  async #step(signal) {
    const result = await post('search', { ...this.#request, ranges: this.#ranges }, signal);
    signal.throwIfAborted();
    this.problem = undefined;
    this.scanned += Number(result.scanned);
    return result;
  }

  /** @param {AbortSignal} signal */
  async #findPage(signal) {
    for (let steps = 0, found = 0; steps < MAX_STEPS && found < PAGE_RECORDS && !this.isComplete; steps++) {
      const { records, rest, failures } = await this.#step(signal);
      found += records.length;
      this.records = [...this.records, ...records].slice(-MAX_RECORDS_KEPT);
      this.failures = { ...this.failures, ...failures };
      this.#ranges = rest;
      this.#onChange();
    }
  }

  /** @param {AbortSignal} signal */
  async #follow(signal) {
    while (!signal.aborted) {
      if (!document.hidden) await this.#catchUp(signal);
      await new Promise((resolve) => setTimeout(resolve, TAIL_PAUSE_MS));
    }
  }

  /**
   * Takes the newest of what has been written since the last step, so a tail never falls behind.
   * @param {AbortSignal} signal
   */
  async #catchUp(signal) {
    try {
      const { records, rest, later, failures } = await this.#step(signal);
      this.hasSkipped ||= this.#ranges !== undefined && rest.length > 0;
      this.records = [...records, ...this.records].slice(0, MAX_RECORDS_KEPT);
      this.failures = failures;
      this.#ranges = later;
    } catch (failure) {
      if (signal.aborted || !isTemporary(failure)) throw failure;
      this.problem = messageOf(failure);
    }
    this.#onChange();
  }
}

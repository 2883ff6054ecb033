// <time-chart .chart=${...}>: lines over time, drawn by uPlot. A gap is a time of which nothing is known.

import uPlot from 'uplot';

const HEIGHT = 150;
const COLOURS = ['--line-1', '--line-2'];

/**
 * @typedef {object} Chart
 * @property {HistoryPoint[]} points
 * @property {[Measure, string][]} lines with their labels
 * @property {(value: number) => string} format
 * @property {number[]} [steps] between the lines of the grid, unless they are decimal
 */

class TimeChart extends HTMLElement {
  /** @type {Chart | undefined} */
  #chart;

  /** @type {uPlot | undefined} */
  #plot;

  #resizing = new ResizeObserver(() => this.#draw());
  #theme = matchMedia('(prefers-color-scheme: dark)');
  #repaint = () => this.#plot?.redraw();

  /** @param {Chart} chart */
  set chart(chart) {
    this.#chart = chart;
    this.#plot?.setData(dataOf(chart));
  }

  connectedCallback() {
    this.#resizing.observe(this);
    this.#theme.addEventListener('change', this.#repaint);
  }

  disconnectedCallback() {
    this.#resizing.disconnect();
    this.#theme.removeEventListener('change', this.#repaint);
    this.#plot?.destroy();
    this.#plot = undefined;
  }

  #draw() {
    const size = { width: this.clientWidth, height: HEIGHT };
    if (this.#plot) this.#plot.setSize(size);
    else if (this.#chart) this.#plot = new uPlot({ ...size, ...optionsOf(this.#chart) }, dataOf(this.#chart), this);
  }
}

customElements.define('time-chart', TimeChart);

/**
 * @param {Chart} chart
 * @returns {uPlot.AlignedData}
 */
function dataOf({ points, lines }) {
  const values = lines.map(([measure]) => points.map((point) => point[measure] ?? null));
  return [points.map((point) => Number(point.timeMs) / 1000), ...values];
}

/**
 * @param {string} name of a colour in theme.css
 * @param {string} [alpha] in hex
 */
const colour =
  (name, alpha = '') =>
  () =>
    getComputedStyle(document.body).getPropertyValue(name) + alpha;

/** @param {number} seconds */
const clock = (seconds) => new Date(seconds * 1000).toISOString().slice(11, 19);

/**
 * @param {Chart} chart
 * @returns {Omit<uPlot.Options, 'width' | 'height'>}
 */
function optionsOf({ lines, format, steps }) {
  const axis = {
    stroke: colour('--faint'),
    font: '11px system-ui, sans-serif',
    grid: { stroke: colour('--border'), width: 1 },
    ticks: { show: false },
  };
  /**
   * The legend has the value under the pointer, or else the latest.
   * @param {(value: number) => string} toText
   * @returns {uPlot.Series.Value}
   */
  const legend = (toText) => (plot, _, series, index) => {
    const value = plot.data[series][index ?? plot.data[0].length - 1];
    return typeof value === 'number' ? toText(value) : '–';
  };
  return {
    padding: [10, 16, 0, 0],
    cursor: { y: false, drag: { x: false, y: false } },
    scales: { y: { range: (_, __, max) => [0, Math.max(2, max * 1.1)] } },
    axes: [
      {
        ...axis,
        size: 26,
        space: 60,
        incrs: [60, 120, 300, 600, 900, 1800],
        values: (_, ticks) => ticks.map((tick) => clock(tick).slice(0, 5)),
      },
      { ...axis, size: 68, ...(steps && { incrs: steps }), values: (_, ticks) => ticks.map(format) },
    ],
    series: [
      { label: 'UTC', value: legend(clock) },
      ...lines.map(([, label], index) => ({
        label,
        value: legend(format),
        width: 1.5,
        stroke: colour(COLOURS[index]),
        fill: colour(COLOURS[index], '1a'),
        // Only a point between two gaps needs a dot to be seen.
        points: { show: false, size: 4, filter: isolatedPoints },
      })),
    ],
  };
}

/** @type {(plot: uPlot, series: number) => number[]} */
function isolatedPoints(plot, series) {
  const values = [...plot.data[series]];
  const isKnown = (/** @type {number} */ index) => typeof values[index] === 'number';
  return [...values.keys()].filter((index) => isKnown(index) && !isKnown(index - 1) && !isKnown(index + 1));
}

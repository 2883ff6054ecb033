// Links. All that chooses what is shown is in the URL's fragment, as in #/topics/orders?partition=3.

/** @param {Query} query */
export function queryString(query) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== '');
  return given.length > 0 ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : '';
}

/**
 * @param {string[]} path
 * @param {Query} [query]
 */
export const linkTo = (path, query = {}) => `#/${path.map(encodeURIComponent).join('/')}${queryString(query)}`;

export class Place {
  /**
   * @param {string[]} path
   * @param {Record<string, string | undefined>} query
   */
  constructor(path, query) {
    this.path = path;
    this.query = query;
  }

  static current() {
    // Release 0.1.0 linked to a partition as #orders/3.
    const old = /^#([^/]+)\/(\d+)$/.exec(location.hash);
    if (old) return new Place(['topics', old[1]], { partition: old[2] });
    const [path, query] = location.hash.slice(2).split(/\?(.*)/s);
    return new Place(path.split('/').filter(Boolean).map(decode), Object.fromEntries(new URLSearchParams(query)));
  }

  /**
   * A link to this place, with some parameters changed.
   * @param {Query} changes
   */
  with(changes) {
    return linkTo(this.path, { ...this.query, ...changes });
  }

  /**
   * The parameters that choose the rows of the view's table.
   * @param {string} sort the column to sort by unless the link names one
   * @param {boolean} [descending]
   */
  listing(sort, descending = false) {
    const { query } = this;
    return {
      filter: query.filter,
      page: query.page,
      sort: query.sort ?? sort,
      descending: query.sort ? query.descending === 'true' : descending,
    };
  }
}

/** @param {string} part */
function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/** @type {(typing: boolean) => void} */
let listener = () => {};

/** @param {(typing: boolean) => void} onChange is told whether more changes are likely to follow */
export function watchPlace(onChange) {
  listener = onChange;
  addEventListener('hashchange', () => onChange(false));
}

/** @param {string} link */
export function go(link) {
  history.pushState(null, '', link);
  listener(false);
}

/**
 * Follows what the user types, without filling the browser's history.
 * @param {string} link
 */
export function goAsTyped(link) {
  history.replaceState(null, '', link);
  listener(true);
}

/** Loads the view again, as after a change. */
export const reload = () => listener(false);

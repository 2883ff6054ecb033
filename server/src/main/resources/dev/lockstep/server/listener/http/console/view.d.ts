/** What a template can show. Text is never taken for markup. */
type Content = import('lit-html').TemplateResult | string | number | undefined | Content[];

type Tone = 'good' | 'busy' | 'warn' | 'bad' | 'plain';

/** Values for a query. Those that are empty or undefined are left out. */
type Query = Record<string, string | number | boolean | undefined>;

/** What a view is drawn for. */
interface Visit {
  place: import('./place.js').Place;
  viewer: Viewer;
  /** Aborted once the user has gone elsewhere. */
  signal: AbortSignal;
}

/** Lies over a view, and is open while the link has the parameter. */
interface Panel {
  parameter: string;
  title: string;
  content: Content;
}

interface Page {
  title: string;
  content: Content;
  panel?: Panel;
}

/** Loads what its link asks for. It is called again for each refresh. */
type View = (visit: Visit) => Promise<Page>;

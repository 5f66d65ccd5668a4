// Where the reader is. All of it is in the URL: #/VIEW/SUBJECT?at=TIME&...

/** @returns {{view: string, subject: string, options: URLSearchParams}} */
export function here() {
  const [path, query = ''] = location.hash.replace(/^#\/?/, '').split(/\?(.*)/s);
  const [view, encoded = ''] = path.split(/\/(.*)/s);
  const subject = new URLSearchParams(`s=${encoded}`).get('s') ?? '';
  return {view: view || 'room', subject, options: new URLSearchParams(query)};
}

/**
 * @param {string} name
 * @returns {string}
 */
export function option(name) {
  return here().options.get(name) ?? '';
}

/**
 * The moment that is shown goes along to every view.
 * @param {string} view
 * @param {string | number} subject
 * @param {Record<string, string>} options
 */
export function urlOf(view, subject = '', options = {}) {
  const given = Object.entries({at: option('at'), ...options}).filter(([, text]) => text);
  const query = new URLSearchParams(given).toString();
  return `#/${view}${subject === '' ? '' : `/${encodeURIComponent(subject)}`}${query && `?${query}`}`;
}

/**
 * This view, with some options changed. An empty one is dropped.
 * @param {Record<string, string>} changes
 */
export function urlWith(changes) {
  const {view, subject, options} = here();
  return urlOf(view, subject, {...Object.fromEntries(options), ...changes});
}

/**
 * Without a new entry in the browser's history.
 * @param {Record<string, string>} changes
 */
export function adjust(changes) {
  location.replace(urlWith(changes));
}

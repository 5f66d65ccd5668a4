// The native API, and the session with it.
import {option} from './place.js';

const storageKey = 'muster.session';
/** The hub answers a long poll within 20 s, so a longer silence is a lost link. */
const patienceMs = 30_000;

/** @typedef {Record<string, string | number | boolean | undefined>} Arguments */

export class HubError extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 if the hub did not answer.
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export const session = {name: '', role: 'viewer', onEnd: () => {}};

/**
 * @param {string} method
 * @param {string} path
 * @param {Arguments} given
 * @param {string} secret
 * @returns {Promise<any>}
 */
export async function call(method, path, given = {}, secret = localStorage.getItem(storageKey) ?? '') {
  const pairs = Object.entries(given).filter(([, one]) => one !== undefined && one !== '');
  const query = new URLSearchParams(pairs.map(([name, one]) => [name, String(one)]));
  const reads = method === 'GET';
  const abort = new AbortController();
  const timer = reads ? setTimeout(() => abort.abort(), patienceMs) : undefined;
  let reply;
  let content;
  try {
    reply = await fetch(`/api/v1${path}${reads ? `?${query}` : ''}`, {
      method,
      headers: {Authorization: `Bearer ${secret}`},
      body: reads ? undefined : JSON.stringify(Object.fromEntries(pairs)),
      signal: abort.signal,
    });
    content = await reply.json();
  } catch {
    throw new HubError(reads ? 'The hub does not answer.' :
      'The hub did not answer, so it is unknown whether this was done.', 0);
  } finally {
    clearTimeout(timer);
  }
  if (reply.status === 401 && session.name) session.onEnd();
  if (!reply.ok) throw new HubError(content.error, reply.status);
  return content;
}

/**
 * As of the moment that is shown.
 * @param {string} path
 * @param {Arguments} given
 */
export function get(path, given = {}) {
  return call('GET', path, {at: option('at'), ...given});
}

/** False only if the hub says so. A lost link is noticed elsewhere. */
export function isReady() {
  return fetch('/readyz', {signal: AbortSignal.timeout(patienceMs)}).then((reply) => reply.status !== 503, () => true);
}

/** @param {string} link The secret of a link, or empty to go on with the stored session. */
export async function logIn(link) {
  if (link) localStorage.setItem(storageKey, (await call('POST', '/console/session', {}, link)).token);
  const {name, role} = await call('GET', '/console/session');
  Object.assign(session, {name, role});
}

export async function logOut() {
  try {
    await call('DELETE', '/console/session');
  } finally {
    localStorage.removeItem(storageKey);
    location.reload();
  }
}

/** Nobody acts on the past. */
export function mayAct() {
  return session.role !== 'viewer' && !option('at');
}

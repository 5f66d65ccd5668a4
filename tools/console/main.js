// The frame around the views: login, navigation, and following the journal.
import {h, put} from './dom.js';
import {compareView, eventView} from './event_view.js';
import {fabricView} from './fabric_view.js';
import {call, get, HubError, isReady, logIn, logOut, session} from './hub.js';
import {incidentView} from './incident_view.js';
import {layoutView} from './layout_view.js';
import {nodeView} from './node_view.js';
import {here, option, urlOf} from './place.js';
import {roomView} from './room_view.js';
import {searchView} from './search_view.js';
import {timeBar} from './time_bar.js';
import {badge, heading, localTime, mono, notice, number, quiet} from './widgets.js';
import {discoveryView, jobView, repairView} from './work_views.js';

/**
 * Fills its element once, and returns what brings that up to date.
 * @typedef {(root: HTMLElement) => () => Promise<void>} View
 */

/** Those with a title are in the navigation. @type {Record<string, [View, string?]>} */
const views = {
  room: [roomView, 'Room'], incidents: [incidentView, 'Incidents'], repairs: [repairView, 'Repairs'],
  discovery: [discoveryView, 'Discovery'], layouts: [layoutView, 'Layouts'], fabric: [fabricView, 'Fabric'],
  jobs: [jobView, 'Jobs'], events: [eventView, 'Events'], compare: [compareView, 'Compare'],
  node: [nodeView], search: [searchView],
};

const readinessMs = 3000;

/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Calls that come while `work` runs become one more run after it.
 * @param {() => Promise<void>} work
 */
function oneAtATime(work) {
  /** @type {Promise<void> | null} */
  let running = null;
  let isDue = false;
  const run = async () => {
    while (isDue) {
      isDue = false;
      await work();
    }
    running = null;
  };
  return () => {
    isDue = true;
    return running ??= run();
  };
}

function applyTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  document.documentElement.dataset.theme = localStorage.getItem('muster.theme') ?? system;
}

/** @param {string} cause */
function askToLogIn(cause) {
  session.name = '';
  document.body.className = '';
  document.body.replaceChildren(h('main', {class: 'login'}, h('img', {src: '/console/icon.svg', alt: ''}),
    h('h1', {}, 'Muster'), cause && notice('warn', cause),
    h('p', {}, 'To log in, run ', mono('muster console'), ' and open the link that it prints.')));
  addEventListener('hashchange', () => location.reload());
}

class Frame {
  main = h('main', {id: 'main', tabindex: -1});
  nav = h('nav', {'aria-label': 'Views'});
  link = h('span', {id: 'link'});
  banner = h('div', {id: 'banner', role: 'status'});
  search = h('input', {type: 'search', id: 'search', 'aria-label': 'Search',
    placeholder: 'Nodes, serial, MAC or job   /', autocomplete: 'off', spellcheck: 'false'});
  time = timeBar(() => this.refresh());
  shown = '';
  refreshView = async () => {};
  /** @type {Record<string, number>} */
  counts = {};
  /** The moment that is shown, if it is not the present. */
  past = '';
  lastHeard = Date.now();
  isLost = false;
  takesChanges = true;

  refreshFrame = oneAtATime(async () => {
    try {
      this.past = await this.time.refresh();
      this.showLink();
      const {incidents, queue, pending} = await get('/status');
      this.counts = {incidents: incidents.length, repairs: queue.waiting + queue.running, discovery: pending};
      this.showNavigation();
    } catch (cause) {
      if (!(cause instanceof HubError)) throw cause;
    }
  });

  constructor() {
    /** @param {Event} event */
    const find = (event) => {
      event.preventDefault();
      if (this.search.value.trim()) location.assign(urlOf('search', this.search.value));
    };
    const turnTheme = () => {
      localStorage.setItem('muster.theme', document.documentElement.dataset.theme === 'dark' ? 'light' : 'dark');
      applyTheme();
      this.refresh();
    };
    document.body.replaceChildren(
      h('button', {class: 'skip', onclick: () => this.main.focus()}, 'Skip to the content'),
      h('header', {}, h('span', {class: 'brand'}, h('img', {src: '/console/icon.svg', alt: ''}), 'Muster'), this.nav,
        h('form', {role: 'search', onsubmit: find}, this.search), this.link,
        h('button', {onclick: turnTheme, 'aria-label': 'Light or dark', title: 'Light or dark'}, '◐'),
        h('button', {onclick: logOut, title: `${session.name}, ${session.role}`}, 'Log out')),
      this.banner, this.main, this.time.element, h('div', {id: 'toasts', role: 'status'}));
    addEventListener('hashchange', () => here().view === 'login' ? location.reload() : this.refresh());
    addEventListener('keydown', (event) => {
      if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      this.search.select();
    });
  }

  showNavigation() {
    put(this.nav, Object.entries(views).map(([name, [, title]]) => title &&
      h('a', {href: urlOf(name), 'aria-current': name === here().view && 'page', 'data-key': name}, title,
        this.counts[name] > 0 && h('span', {class: `count ${name}`}, number(this.counts[name])))));
  }

  showLink() {
    document.body.classList.toggle('lost', this.isLost);
    put(this.link, this.isLost ? badge('no link', 'bad') : !this.takesChanges ? badge('stalled', 'bad') :
      this.past ? badge('past', 'busy') : badge('live'));
    put(this.banner, this.isLost ?
      notice('bad', h('b', {}, 'The link to the hub is lost.'),
        `It last answered at ${localTime(this.lastHeard)}, and what you see may be out of date. Trying again.`) :
      [!this.takesChanges && notice('bad', h('b', {}, 'This hub takes no changes.'),
        'It has lost its lease or cannot write, and what you see may be out of date.', mono('muster cluster status')),
      this.past && notice('busy', h('b', {}, `This is the past: ${this.past}.`), 'Nothing can be changed from here.')]);
  }

  open() {
    const {view, subject} = here();
    const root = h('div', {class: 'view', id: `view-${view}`});
    const fault = h('div', {id: 'fault'});
    const [make, title] = Object.hasOwn(views, view) ? views[view] : [];
    const refresh = make?.(root) ?? (async () => put(root, heading('Not found'), quiet('The console has no such view.')));
    this.main.replaceChildren(fault, root);
    this.main.scrollTo(0, 0);
    document.title = `${[subject, title].filter(Boolean).join(' · ') || view} · Muster`;
    this.refreshView = oneAtATime(async () => {
      try {
        if (root.isConnected) await refresh();
        put(fault);
        root.hidden = false;
      } catch (cause) {
        if (!(cause instanceof HubError)) throw cause;
        put(fault, notice('bad', cause.message));
        // What it shows may be of another moment, or of something that is gone.
        root.hidden = cause.status !== 0 || root.dataset.url !== location.hash;
        return;
      }
      root.dataset.url = location.hash;
    });
  }

  async refresh() {
    const {view, subject} = here();
    if (!session.name) return;
    if (this.shown !== `${view}/${subject}`) this.open();
    this.shown = `${view}/${subject}`;
    this.showNavigation();
    await this.refreshView();
    await this.refreshFrame();
  }

  /** A hub that takes no changes has no events to say so with. */
  async watchReadiness() {
    for (; session.name; await sleep(readinessMs)) {
      if (document.hidden || this.isLost) continue;
      this.takesChanges = await isReady();
      this.showLink();
    }
  }

  /** However many events there are, the page spends most of its time at rest, and so does the hub. */
  async follow() {
    for (let seq = 0; session.name;) {
      try {
        const head = await call('GET', this.isLost ? '/journal' : '/events/wait', this.isLost ? {} : {since: seq});
        const isDue = this.isLost || seq === 0 || (head.seq !== seq && !option('at'));
        Object.assign(this, {isLost: false, lastHeard: Date.now()});
        this.showLink();
        seq = head.seq;
        const began = performance.now();
        await (isDue ? this.refresh() : this.time.refresh());
        await sleep(Math.max(400, 3 * (performance.now() - began)));
      } catch (cause) {
        if (!(cause instanceof HubError)) reportError(cause);
        this.isLost = true;
        this.showLink();
        await sleep(1000);
      }
      while (document.hidden) await sleep(500);
    }
  }
}

async function start() {
  applyTheme();
  const {view, subject} = here();
  if (view === 'login') history.replaceState(null, '', '#/room');
  try {
    await logIn(view === 'login' ? subject : '');
  } catch (cause) {
    const {status, message} = /** @type {HubError} */ (cause);
    return askToLogIn(view === 'login' || status !== 401 ? message : '');
  }
  session.onEnd = () => askToLogIn('The session has ended.');
  const frame = new Frame();
  frame.follow();
  frame.watchReadiness();
}

start();

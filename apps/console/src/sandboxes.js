// The list of sandboxes.

import { get, hasCode } from './api.js';
import { gauge, lifeButtons } from './controls.js';
import { add, fill, h, update } from './dom.js';
import { duration, shorten } from './format.js';
import { listSandboxes } from './names.js';
import { badge, button, code, empty, heading, href, muted, poll, row, table, when } from './ui.js';

const PART = 50;
const COLUMNS = ['Sandbox', 'State', 'Level', 'CPU time', 'Memory', 'Created', ''];

/** @param {SandboxInfo} sandbox */
export const labelsOf = (sandbox) => Object.entries(sandbox.labels).map(([name, value]) => `${name}=${value}`);

/** @param {View} view */
export async function sandboxesPage({ root, signal }) {
  /** @type {SandboxInfo[]} */
  let all = [];
  /** @type {SandboxInfo[]} */
  let listed = [];
  let most = PART;
  const search = h('input', { type: 'search', placeholder: 'Name, label, key or state', 'aria-label': 'Filter', input: show });
  const lead = h('span');
  const body = h('tbody');
  const list = h('div', { class: 'card flush' }, table('sandboxes', COLUMNS, body));
  const more = button('Show more', () => {
    most += PART;
    show();
  }, { class: 'more' });
  const none = h('div');

  function show() {
    const wanted = search.value.trim().toLowerCase();
    const matching = all.filter((it) =>
      [it.id, it.name, it.owner, it.state, it.isolation, it.image, ...labelsOf(it)].join('\n').toLowerCase().includes(wanted));
    listed = matching.slice(0, most);
    update(body, listed, (it) => `${it.id} ${it.state} ${it.saveFailure}`, (it) => sandboxRow(it, refresh));
    const states = [...new Set(all.map((it) => it.state))].sort().reverse();
    fill(lead, states.map((state) => `${all.filter((it) => it.state === state).length} ${state}`).join(', ') || 'Each has its own kernel, and no network card.');
    list.hidden = listed.length === 0;
    search.hidden = all.length === 0;
    more.hidden = listed.length === matching.length;
    if (all.length === 0) fill(none, empty('No sandboxes', 'Start one with ', code('glovebox create')));
    else fill(none, listed.length === 0 && empty('No sandbox matches', 'Try part of a name, an id or a label.'));
  }

  async function refresh() {
    all = (await listSandboxes(signal)).sort((a, b) => Date.parse(b.createdAt) - Date.parse(a.createdAt));
    show();
    for (const [index, sandbox] of listed.entries()) {
      if (sandbox.state === 'running') await showUsage(sandbox, body.children[index], signal);
    }
  }

  list.hidden = more.hidden = true;
  add(root, heading('Sandboxes', lead, search), list, more, none);
  await refresh();
  poll(signal, refresh);
}

/**
 * @param {SandboxInfo} sandbox
 * @param {() => unknown} changed
 */
function sandboxRow(sandbox, changed) {
  const { id, name } = sandbox;
  const element = row(
    [
      h('a', { id: `open-${id}`, href: href(['sandboxes', id]) }, name ?? id),
      h('small', {}, shorten([sandbox.image, sandbox.owner, ...labelsOf(sandbox)].join(' · '), 120)),
    ],
    [badge(sandbox.state), sandbox.saveFailure && badge('unsaved')],
    sandbox.isolation,
    muted('–'),
    muted('–'),
    when(sandbox.createdAt),
    h('div', { class: 'actions' }, lifeButtons(sandbox, changed, 'quiet')));
  element.id = `sandbox-${id}`;
  return element;
}

/**
 * @param {SandboxInfo} sandbox
 * @param {Element | undefined} element its row, unless the list has changed since
 * @param {AbortSignal} signal
 */
async function showUsage(sandbox, element, signal) {
  if (element?.id !== `sandbox-${sandbox.id}`) return;
  try {
    /** @type {Usage} */
    const usage = await get(`/sandboxes/${sandbox.id}/usage`, signal);
    fill(element.children[COLUMNS.indexOf('CPU time')], duration(usage.cpuTime));
    fill(element.children[COLUMNS.indexOf('Memory')], gauge(usage.memory, sandbox.memory));
  } catch (error) {
    if (!hasCode(error, 'sandbox_not_found')) throw error;
  }
}

// What a sandbox uses, and the buttons that act on one.

import { call } from './api.js';
import { h } from './dom.js';
import { size } from './format.js';
import { button, confirmed, href, muted, toast } from './ui.js';

/**
 * @param {number} used
 * @param {number} limit
 */
export const gauge = (used, limit) =>
  h('span', { class: 'gauge' },
    h('span', {}, size(used), muted(` of ${size(limit)}`)),
    h('meter', { value: String(used), max: String(limit), 'aria-hidden': 'true' }));

/**
 * @param {SandboxInfo} sandbox
 * @param {() => unknown} changed
 * @param {string} [look] the buttons' class
 */
export function lifeButtons({ id, name, state, labels }, changed, look = '') {
  const path = `/sandboxes/${id}`;
  const alive = state === 'running' || state === 'paused';
  const verb = state === 'running' ? 'Pause' : 'Resume';

  async function fork() {
    const [copy] = await call('POST', `${path}/forks`);
    toast(['Forked as ', h('a', { href: href(['sandboxes', copy.id]) }, copy.id)]);
    await changed();
  }

  async function remove() {
    const coding = 'glovebox.agent' in labels;
    const loss = coding
      ? `A coding agent worked in it. All that "glovebox fetch ${name ?? id}" has not brought home is lost.`
      : 'Its files and processes are lost.';
    if (!(await confirmed(`Remove ${name ?? id}?`, `${loss} Its audit trail stays.`, 'Remove'))) return;
    await call('DELETE', coding ? `${path}?force=true` : path);
    await changed();
  }

  return [
    (alive || state === 'lost') && button(verb, () => call('POST', `${path}/${verb.toLowerCase()}`).then(changed), { id: `pause-${id}`, class: look }),
    alive && button('Fork', fork, { id: `fork-${id}`, class: look }),
    button('Remove', remove, { id: `remove-${id}`, class: `${look} danger` }),
  ];
}

/**
 * Starts a sandbox from a snapshot, and goes there. It gets no policy, so it has no egress.
 * @param {SnapshotInfo} snapshot
 */
export async function forkFrom(snapshot) {
  const copy = await call('POST', '/sandboxes', { from: snapshot.id, isolation: [snapshot.isolation] });
  toast(`Forked from ${snapshot.name ?? snapshot.id}. The fork has no policy, so nothing leaves it.`);
  location.hash = href(['sandboxes', copy.id, 'terminal']);
}

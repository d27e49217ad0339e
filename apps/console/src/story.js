// A sandbox's story: its timeline, beside its family of forks and its snapshots.

import { get } from './api.js';
import { forkFrom } from './controls.js';
import { add, h, update } from './dom.js';
import { showForks } from './forks.js';
import { familyOf, listSandboxes } from './names.js';
import { timeline } from './timeline.js';
import { button, href, poll, when } from './ui.js';

const MOST_LISTED = 8;

/**
 * Oldest first.
 * @param {AbortSignal} signal
 */
export async function listSnapshots(signal) {
  /** @type {SnapshotInfo[]} */
  const all = await get('/snapshots', signal);
  return all.sort((a, b) => Date.parse(a.createdAt) - Date.parse(b.createdAt));
}

/**
 * @param {View} view
 * @param {string} id
 */
export async function storyTab(view, id, removed = false) {
  const { root, signal } = view;
  const tree = h('ul', { class: 'tree' });
  const list = h('ul', { class: 'snapshots' });
  const note = h('p', { class: 'muted' });
  /** @type {SnapshotInfo[]} */
  let snapshots = [];

  /** @param {SnapshotInfo} snapshot */
  const tools = (snapshot) => {
    const name = snapshot.name ?? snapshot.id;
    const diff = href(['sandboxes', id, 'changes'], { since: snapshot.id });
    return h('span', { class: 'actions' },
      !removed && h('a', { class: 'button quiet', href: diff, 'aria-label': `Diff since ${name}` }, 'Diff'),
      button('Fork', () => forkFrom(snapshot), { class: 'quiet', 'aria-label': `Fork from ${name}` }));
  };

  async function refresh() {
    const [family, sandboxes, all] = await Promise.all([familyOf(id, signal), listSandboxes(signal), listSnapshots(signal)]);
    snapshots = all.filter((it) => it.sandbox === id);
    showForks(tree, family, sandboxes, all);
    update(list, snapshots.slice(-MOST_LISTED).reverse(), (it) => it.id, (it) =>
      h('li', {}, h('span', {}, it.name ?? it.id, h('small', {}, when(it.createdAt), it.automatic && ' · automatic')), tools(it)));
    note.textContent = snapshots.length === 0 ? 'None yet. A snapshot is a point to compare with, or to fork from.' : 'The timeline has the older ones.';
    note.hidden = snapshots.length > 0 && snapshots.length <= MOST_LISTED;
  }

  /** @param {AuditRecord} record */
  function enrich(record) {
    const snapshot = record.action === 'snapshot.create' && snapshots.find((it) => it.id === record.subject);
    return snapshot ? { subject: snapshot.name ?? snapshot.id, tools: tools(snapshot) } : undefined;
  }

  add(root, h('div', { class: 'story' },
    await timeline(view, { sandbox: id, prepare: refresh, enrich }),
    h('aside', { class: 'stack' },
      h('section', { class: 'card' }, h('h2', {}, 'Forks'), tree),
      h('section', { class: 'card' }, h('h2', {}, 'Snapshots'), list, note))));
  poll(signal, refresh);
}

// The family of forks that a sandbox belongs to, drawn as a tree. The audit trail remembers those that are removed.

import { h, update } from './dom.js';
import { href } from './ui.js';

/**
 * @param {HTMLElement} tree
 * @param {AuditSandbox[]} family first the sandbox whose page this is
 * @param {SandboxInfo[]} sandboxes
 * @param {SnapshotInfo[]} snapshots
 */
export function showForks(tree, family, sandboxes, snapshots) {
  const states = new Map(sandboxes.map((it) => [it.id, it.state]));
  const roots = family.filter((member) => !family.some((it) => it.id === member.parent));

  /** @type {(member: AuditSandbox) => HTMLElement} */
  const branch = (member) => {
    const { id, name, from } = member;
    const state = states.get(id) ?? 'removed';
    const children = family.filter((it) => it.parent === id).reverse();
    const source = snapshots.find((it) => it.id === from);
    return h('li', {},
      h('div', { 'data-state': state },
        h('a', { id: `member-${id}`, href: href(['sandboxes', id]), 'aria-current': member === family[0] && 'true' }, name ?? id),
        h('small', {}, state, source && ` · from ${source.name ?? source.id}`)),
      children.length > 0 && h('ul', {}, children.map(branch)));
  };
  update(tree, roots, () => family.map((it) => `${it.id} ${states.get(it.id)}`).join(), branch);
}

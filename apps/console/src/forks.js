// The family of forks that a sandbox belongs to, drawn as a tree.

import { get } from './api.js';
import { h, update } from './dom.js';
import { href } from './ui.js';

/** @typedef {{id: string, state: string, name?: string, parent?: string, from?: string}} Member */

export class ForkTree {
  element = h('ul', { class: 'tree' });
  /** Ancestors that are gone, as the audit trail remembers them. @type {Map<string, Member>} */
  #removed = new Map();
  #id;
  #signal;

  /**
   * @param {string} id
   * @param {AbortSignal} signal
   */
  constructor(id, signal) {
    this.#id = id;
    this.#signal = signal;
  }

  /**
   * @param {SandboxInfo[]} sandboxes
   * @param {SnapshotInfo[]} snapshots
   */
  async show(sandboxes, snapshots) {
    /** @type {Map<string, Member>} */
    const members = new Map(sandboxes.map(({ id, state, name, parent, from }) => [id, { id, state, name, parent, from }]));
    // A map's iteration takes in what is added meanwhile, so this climbs through every removed generation.
    if (!members.has(this.#id)) members.set(this.#id, await this.#recall(this.#id));
    for (const { parent } of members.values()) {
      if (parent && !members.has(parent)) members.set(parent, await this.#recall(parent));
    }
    let root = /** @type {Member} */ (members.get(this.#id));
    while (root.parent) root = /** @type {Member} */ (members.get(root.parent));

    const all = [...members.values()];
    /** @type {(member: Member) => HTMLElement} */
    const branch = ({ id, name, state, from }) => {
      const source = snapshots.find((it) => it.id === from);
      const children = all.filter((it) => it.parent === id);
      return h('li', {},
        h('div', { 'data-state': state },
          h('a', { id: `member-${id}`, href: href(['sandboxes', id]), 'aria-current': id === this.#id && 'true' }, name ?? id),
          h('small', {}, state, source && ` · from ${source.name ?? source.id}`)),
        children.length > 0 && h('ul', {}, children.map(branch)));
    };
    update(this.element, [root], () => JSON.stringify(all), branch);
  }

  /** @param {string} id */
  async #recall(id) {
    let member = this.#removed.get(id);
    if (!member) {
      /** @type {AuditPage} */
      const { records } = await get('/audit', this.#signal, { sandbox: id, action: 'sandbox.create', limit: 1 });
      member = { id, state: 'removed', parent: records[0]?.details.parent, from: records[0]?.details.from };
      this.#removed.set(id, member);
    }
    return member;
  }
}

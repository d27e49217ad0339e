// Sandboxes by their names, on pages whose records hold only ids.

import { get, isOperator } from './api.js';
import { h } from './dom.js';
import { code, href } from './ui.js';

/** @type {Map<string, string | undefined>} */
const names = new Map();

/**
 * Lists the sandboxes, and remembers their names. An approver may not list them, and gets none.
 * @param {AbortSignal} signal
 */
export async function listSandboxes(signal) {
  /** @type {SandboxInfo[]} */
  const all = isOperator() ? await get('/sandboxes', signal) : [];
  all.forEach((it) => names.set(it.id, it.name));
  return all;
}

/** @param {string} id */
export const isKnown = (id) => names.has(id);

/** @param {string} id */
export const sandboxLink = (id) => (isOperator() ? h('a', { href: href(['sandboxes', id]) }, names.get(id) ?? id) : code(id));

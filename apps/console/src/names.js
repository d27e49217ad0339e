// Sandboxes by their names, on pages that hold only ids.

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

/**
 * A sandbox and then its family of forks, as the audit trail knows them. It remembers their names, for an approver too.
 * @param {string} idOrName
 * @param {AbortSignal} signal
 */
export async function familyOf(idOrName, signal) {
  /** @type {AuditSandbox[]} */
  const family = await get(`/audit/sandboxes/${encodeURIComponent(idOrName)}`, signal);
  family.forEach((it) => names.set(it.id, it.name));
  return family;
}

/**
 * @param {string} id
 * @param {string} [name] from an audit record
 */
export const sandboxLink = (id, name = names.get(id)) =>
  (isOperator() ? h('a', { href: href(['sandboxes', id]) }, name ?? id) : code(name ?? id));

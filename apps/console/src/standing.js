// The standing approvals, which let requests through without asking.

import { call, get } from './api.js';
import { add, fill, h } from './dom.js';
import { shorten } from './format.js';
import { inbox, note } from './inbox.js';
import { sandboxLink } from './names.js';
import { badge, button, muted, when } from './ui.js';

/**
 * A list that keeps itself up to date. One that has ended keeps its place.
 * @param {AbortSignal} signal
 */
export async function standingList(signal) {
  const list = h('ul', {});
  const section = h('section', { class: 'card standing', hidden: true }, h('h2', {}, 'Standing approvals'), list);
  /** @type {Map<string, HTMLElement>} */
  const footers = new Map();
  const ended = new Set();

  /** @param {Approval} approval */
  function show(approval) {
    const { id, state } = approval;
    if (approval.scope !== 'sandbox' || state === 'pending') return;
    const known = footers.get(id);
    if (state !== 'approved') {
      ended.add(id);
      if (known) fill(known, badge(state === 'denied' ? 'withdrawn' : 'ended'));
    } else if (!known && !ended.has(id)) {
      const withdraw = async () => note(await call('POST', `/approvals/${id}/deny`));
      // Withdrawing is safe, so it works even while an agent's new cards move the list.
      const footer = h('footer', {}, button('Withdraw', withdraw, { class: 'danger' }));
      footers.set(id, footer);
      add(list, h('li', {},
        h('div', {},
          h('p', {}, shorten(approval.reach, 600)),
          muted(approval.sandbox && [sandboxLink(approval.sandbox, approval.sandboxName), ' · '], `key ${approval.key} · approved by ${approval.decidedBy} · asked `, when(approval.createdAt))),
        footer));
      section.hidden = false;
    }
  }

  inbox.addEventListener('approval', (event) => show(/** @type {CustomEvent<Approval>} */ (event).detail), { signal });
  (await get('/approvals/standing', signal)).forEach(show);
  return section;
}

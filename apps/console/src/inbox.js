// Follows the approvals that wait. The same stream shows whether the daemon is reachable.

import { events, get, send } from './api.js';
import { sleep } from './ui.js';

/** The daemon sends a heartbeat each second. */
const LONGEST_SILENCE = 20_000;

/** @type {Map<string, Approval>} */
export const pending = new Map();

/** Fires "approval" with each approval that arrives or changes, and "connection" with true or false. */
export const inbox = new EventTarget();

/**
 * @param {string} type
 * @param {unknown} detail
 */
const tell = (type, detail) => inbox.dispatchEvent(new CustomEvent(type, { detail }));

/** @param {Approval} approval */
export function note(approval) {
  if (approval.state === 'pending') pending.set(approval.id, approval);
  else pending.delete(approval.id);
  tell('approval', approval);
}

/** @param {AbortSignal} signedOut */
export async function follow(signedOut) {
  while (!signedOut.aborted) {
    const attempt = new AbortController();
    const signal = AbortSignal.any([signedOut, attempt.signal]);
    const watch = () => setTimeout(() => attempt.abort(), LONGEST_SILENCE);
    let watchdog = watch();
    try {
      const stream = await send('GET', '/approvals/events', undefined, signal);
      /** @type {Approval[]} */
      const waiting = await get('/approvals', signal);
      pending.clear();
      waiting.forEach((approval) => pending.set(approval.id, approval));
      tell('connection', true);
      for await (const event of events(stream)) {
        clearTimeout(watchdog);
        watchdog = watch();
        if (event.approval) note(event.approval);
      }
    } catch {
      // However the stream ended, the loop opens a new one.
    }
    clearTimeout(watchdog);
    attempt.abort();
    if (!signedOut.aborted) tell('connection', false);
    await sleep(1000);
  }
}

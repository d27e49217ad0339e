// The whole audit trail.

import { call } from './api.js';
import { add } from './dom.js';
import { count } from './format.js';
import { listSandboxes } from './names.js';
import { timeline } from './timeline.js';
import { button, heading, toast } from './ui.js';

/** @param {View} view */
export async function auditPage(view) {
  add(view.root, heading('Audit', 'Each action is on record before it happens.', button('Verify the trail', verify)));
  add(view.root, await timeline(view, { prepare: () => listSandboxes(view.signal) }));
}

async function verify() {
  /** @type {{records: number, problem?: string}} */
  const { records, problem } = await call('POST', '/audit/verify');
  toast(problem ?? `The trail is whole: ${count(records, 'record')}.`, Boolean(problem));
}

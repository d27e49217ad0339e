// What was refused, and the rules that would allow it.

import { get } from './api.js';
import { add, h } from './dom.js';
import { count, shorten } from './format.js';
import { listSandboxes, sandboxLink } from './names.js';
import { button, code, empty, heading, href, muted, pre, toast, when } from './ui.js';

const MOST_READ = 1000;
const MOST_SANDBOXES = 20;
const MOST_EACH = 10;

/**
 * The latest refusals of what a guest asked for, newest first.
 * @param {AbortSignal} signal
 * @param {string} [sandbox]
 */
async function refusals(signal, sandbox) {
  /** @type {AuditPage} */
  const { records } = await get('/audit', signal, {
    sandbox, verdict: 'deny', action: 'egress', before: Number.MAX_SAFE_INTEGER, limit: MOST_READ,
  });
  return records.reverse();
}

/**
 * @param {AuditRecord[]} records
 * @param {(record: AuditRecord) => string} keyOf
 */
function grouped(records, keyOf) {
  /** @type {Map<string, AuditRecord[]>} */
  const groups = new Map();
  for (const record of records) groups.set(keyOf(record), [...(groups.get(keyOf(record)) ?? []), record]);
  return [...groups];
}

/** @param {View} view */
export async function policyPage({ root, signal }) {
  const all = h('a', { class: 'button', href: href(['audit'], { verdict: 'deny' }) }, 'Every refusal');
  const cards = h('div', { class: 'stack' });
  add(root, heading('Policy', 'What was refused lately, and the smallest rules that would allow it.', all), cards);
  const [records] = await Promise.all([refusals(signal), listSandboxes(signal)]);
  if (records.length === 0) add(root, empty('Nothing was refused', 'A request that no rule allows shows here, with the rule that it lacks.'));
  for (const [id, own] of grouped(records.filter((it) => it.sandbox), (it) => it.sandbox ?? '').slice(0, MOST_SANDBOXES)) {
    add(cards, await advice([sandboxLink(id, own[0].details.sandboxName), muted(`key ${own[0].key}`)], id, own, signal));
  }
}

/**
 * @param {View} view
 * @param {SandboxInfo} sandbox
 */
export async function policyTab({ root, signal }, { id }) {
  const [{ text }, records] = await Promise.all([get(`/sandboxes/${id}/policy`, signal), refusals(signal, id)]);
  add(root, h('div', { class: 'stack' },
    h('section', { class: 'card' },
      h('h2', {}, 'Its own policy'),
      text ? pre(text.replaceAll('\r\n', '\n')) : h('p', {}, 'It has none.'),
      h('p', { class: 'muted' }, 'An agent’s sandbox is also bound by its key’s policy. Replace this one with ', code(`glovebox policy set ${id} FILE`), '.')),
    records.length > 0 && await advice('What it was refused', id, records, signal)));
}

/**
 * @param {Child} title
 * @param {string} id
 * @param {AuditRecord[]} records
 * @param {AbortSignal} signal
 */
async function advice(title, id, records, signal) {
  /** @type {{rules: string[]}} */
  const { rules } = await get(`/sandboxes/${id}/policy/suggestion`, signal);
  const yaml = `egress:\n${rules.map((rule) => `  - ${rule}\n`).join('')}`;
  const subjects = grouped(records, (it) => it.subject);
  const copy = () => navigator.clipboard.writeText(yaml).then(() => toast('Copied.'));
  const rest = href(['sandboxes', id], { verdict: 'deny' });
  return h('section', { class: 'card' },
    h('h2', {}, title),
    h('div', { class: 'pair' },
      h('div', {},
        h('div', { class: 'label' }, 'Refused'),
        h('ul', { class: 'refusals' },
          subjects.slice(0, MOST_EACH).map(([, same]) => refusal(same)),
          subjects.length > MOST_EACH && h('li', {}, h('a', { href: rest }, `${subjects.length - MOST_EACH} more`)))),
      h('div', {},
        h('div', { class: 'label' }, 'Would allow it', rules.length > 0 && button('Copy', copy, { class: 'quiet' })),
        rules.length > 0
          ? [pre(yaml), h('small', {}, 'The guest chose these requests. Add only the rules that you expected.')]
          : h('p', { class: 'muted' }, 'No rule is missing: a rule or a person refused these, or the policy allows them by now.'))));
}

/** @param {AuditRecord[]} same newest first */
function refusal(same) {
  const [{ subject, time, rule, details }] = same;
  const [cause] = (details.reason ?? '').split(/(?<=\.) /); // The rest is advice for the guest.
  return h('li', {},
    code(shorten(subject, 240)),
    h('small', {}, shorten(cause, 240)),
    h('small', {}, when(time), same.length > 1 && ` · ${count(same.length, 'time')}`, rule && [' · ', code(shorten(rule, 240))]));
}

// Audit records, newest first, one page at a time. The newest page follows the audit trail.

import { get } from './api.js';
import { add, fill, h, update } from './dom.js';
import { clock, day, moment, shorten } from './format.js';
import { sandboxLink } from './names.js';
import { badge, code, empty, facts, href, muted, poll } from './ui.js';

const PAGE = 100;
const LONGEST_LINE = 240;
/** Past any record's number. */
const END = Number.MAX_SAFE_INTEGER;
const VERDICTS = { allow: 'allowed', ask: 'held', deny: 'refused' };

/** @type {{title: string, action?: string, verdict?: string}[]} */
const FILTERS = [
  { title: 'All' },
  { title: 'Commands', action: 'command' },
  { title: 'Requests', action: 'egress' },
  { title: 'Refused', verdict: 'deny' },
  { title: 'Decisions', action: 'approval' },
  { title: 'Snapshots', action: 'snapshot' },
];

/** An action that is not here shows under its own name. @type {Record<string, string | undefined>} */
const TITLES = {
  'approval.approve': 'Decision', 'approval.deny': 'Decision', 'approval.expire': 'Decision',
  'command.start': 'Command', 'command.signal': 'Signal',
  'console.open': 'Signed in',
  'egress.request': 'Request', 'egress.connect': 'Connection', 'egress.failure': 'Request',
  'file.read': 'File read', 'file.write': 'File written', 'file.mkdir': 'Folder made',
  'file.move': 'File moved', 'file.remove': 'File removed',
  'image.add': 'Image added', 'key.create': 'Key made', 'key.remove': 'Key removed',
  'mcp.add': 'Server added', 'mcp.accept': 'Server pinned', 'mcp.quarantine': 'Quarantine',
  'mcp.call': 'Tool call', 'mcp.result': 'Tool result',
  'policy.set': 'Policy set',
  'sandbox.create': 'Created', 'sandbox.pause': 'Paused', 'sandbox.resume': 'Resumed', 'sandbox.fork': 'Forked',
  'sandbox.rollback': 'Rolled back', 'sandbox.diff': 'Compared', 'sandbox.remove': 'Removed', 'sandbox.lost': 'Lost',
  'snapshot.create': 'Snapshot', 'snapshot.fail': 'Snapshot',
};

/** Where the action says more than the verdict. @type {Record<string, string | undefined>} */
const OUTCOMES = {
  'approval.approve': 'approved', 'approval.deny': 'denied', 'approval.expire': 'expired', 'egress.failure': 'failed',
  'snapshot.fail': 'failed',
};

/**
 * @typedef {object} Options
 * @property {string} [sandbox] whose records to show; unless set, everyone's
 * @property {() => Promise<unknown>} prepare runs before new records are shown
 * @property {(record: AuditRecord) => {subject: string, tools: Child} | undefined} [enrich]
 */

/**
 * @param {View} view
 * @param {Options} options
 */
export async function timeline({ path, query, signal }, options) {
  const chosen = { action: query.action, verdict: query.verdict, until: query.until };
  const filter = { ...chosen, sandbox: options.sandbox };
  /** @type {(range: Query) => Promise<AuditPage>} */
  const read = (range) => get('/audit', signal, { ...filter, limit: PAGE + 1, ...range });
  const list = h('ol', { class: 'timeline card flush' });
  const footer = h('div');

  /** @type {(records: AuditRecord[], older: boolean, newer: boolean) => Promise<void>} */
  const show = async (records, older, newer) => {
    await options.prepare();
    const items = records.toReversed().flatMap((record, index, all) =>
      (index > 0 && day(all[index - 1].time) === day(record.time) ? [record] : [day(record.time), record]));
    update(list, items,
      (it) => (typeof it === 'string' ? it : `${it.seq} ${options.enrich?.(it)?.subject}`),
      (it) => (typeof it === 'string' ? h('li', { class: 'day' }, it) : entry(it, options)));
    list.hidden = records.length === 0;
    /** @type {(title: string, range: Query) => Child} */
    const turn = (title, range) => h('a', { id: `page-${title}`, class: 'button', href: href(path, { ...chosen, ...range }) }, title);
    fill(footer,
      records.length === 0 && empty('Nothing on record', Object.values(chosen).some(Boolean) ? 'No record matches this filter.' : 'Each action shows here as it happens.'),
      h('nav', { class: 'actions pager', 'aria-label': 'Pages of records' },
        newer && [turn('Newest', {}), records.length > 0 && turn('Newer', { after: records.at(-1)?.seq })],
        older && turn('Older', { before: records[0].seq })));
  };

  /** @param {string | number} before */
  async function showBefore(before) {
    const { records, next } = await read({ before });
    await show(records.slice(-PAGE), records.length > PAGE, before !== END);
    return next;
  }

  const later = query.after ? (await read({ after: query.after })).records : [];
  if (later.length > PAGE) {
    await show(later.slice(0, PAGE), true, true);
  } else if (query.before) {
    await showBefore(query.before);
  } else {
    let seen = await showBefore(END);
    poll(signal, async () => {
      const { records, next } = await read({ after: seen, limit: 1 });
      seen = records.length > 0 ? await showBefore(END) : next;
    });
  }
  return h('section', { 'aria-label': 'Timeline' }, filters(path, chosen), list, footer);
}

/**
 * @param {string[]} path
 * @param {{action?: string, verdict?: string, until?: string}} chosen
 */
function filters(path, chosen) {
  const until = h('input', { id: 'until', type: 'datetime-local' });
  const end = new Date(chosen.until ?? NaN);
  until.valueAsNumber = end.getTime() - end.getTimezoneOffset() * 60_000;
  /** @param {Event} event */
  const jump = (event) => {
    event.preventDefault();
    location.hash = href(path, { ...chosen, until: until.value && new Date(until.value).toISOString() });
  };
  return h('div', { class: 'toolbar' },
    h('nav', { class: 'chips', 'aria-label': 'Kinds of record' }, FILTERS.map(({ title, action, verdict }) =>
      h('a', {
        id: `filter-${title}`,
        href: href(path, { action, verdict, until: chosen.until }),
        'aria-current': action === chosen.action && verdict === chosen.verdict && 'true',
      }, title))),
    h('details', { class: 'jump', open: Boolean(chosen.until) },
      h('summary', {}, 'Go to a time'),
      h('form', { class: 'actions', submit: jump }, h('label', {}, 'Before ', until), h('button', { id: 'jump' }, 'Go'))));
}

/**
 * @param {AuditRecord} record
 * @param {Options} options
 */
function entry(record, options) {
  const rich = options.enrich?.(record);
  const outcome = OUTCOMES[record.action] ?? (record.verdict && VERDICTS[record.verdict]);
  const more = h('details', { toggle: () => more.children.length === 1 && add(more, particulars(record)) },
    h('summary', {},
      h('time', { datetime: record.time }, clock(record.time)),
      h('span', { class: 'kind' }, TITLES[record.action] ?? record.action),
      code(shorten(rich?.subject ?? record.subject, LONGEST_LINE)),
      outcome && badge(outcome)));
  const origin = !options.sandbox && h('span', { class: 'origin' }, record.sandbox ? sandboxLink(record.sandbox) : muted(record.key));
  return h('li', { 'data-family': record.action.split('.')[0], 'data-outcome': outcome }, more, rich?.tools, origin);
}

/** @param {AuditRecord} record */
const particulars = (record) =>
  facts([
    ['subject', record.subject && code(record.subject)],
    ['rule', record.rule && code(record.rule)],
    ['key', record.key],
    ['decided by', record.approver],
    ...Object.entries(record.details),
    ['record', `${record.seq}, ${record.action}, ${moment(record.time)}`],
  ]);

// How a sandbox's files differ between two points.

import { call, get, hasCode, readText, withQuery } from './api.js';
import { add, block, h } from './dom.js';
import { count, moment } from './format.js';
import { listSnapshots } from './story.js';
import { badge, button, code, download, empty, href, inParts, muted, pre } from './ui.js';

const WORDS = { added: 'added', changed: 'changed', removed: 'deleted' };
const MOST_LINES = 5000;
/** @type {Record<string, string | undefined>} */
const LINES = { '+': 'added', '-': 'deleted', '@': 'hunk' };

/**
 * @param {View} view
 * @param {SandboxInfo} sandbox
 */
export async function changesTab({ root, path, query, signal, reload }, { id, workdir, owner }) {
  const snapshots = (await listSnapshots(signal)).filter((it) => it.sandbox === id);
  /** @type {(chosen?: string) => Child} */
  const points = (chosen) => snapshots.map((it) =>
    h('option', { value: it.id, selected: it.id === chosen }, `${it.name ?? it.id} · ${moment(it.createdAt)}`));
  // An agent's baseline, such as the folder that it copied in, counts only for a reviewer who asks for it.
  const baseline = owner !== 'operator' && h('option', { value: '@baseline', selected: query.since === '@baseline' }, 'Its owner’s baseline');
  const since = h('select', { id: 'since' }, h('option', { value: '' }, 'Creation'), points(query.since), baseline);
  const until = h('select', { id: 'until' }, points(query.until), h('option', { value: '', selected: !query.until }, 'Now'));
  const only = h('input', { id: 'only', value: query.path ?? '', placeholder: 'Every path' });
  const ignored = h('input', { id: 'ignored', type: 'checkbox', checked: Boolean(query.ignored) });
  /** @param {Event} event */
  const compare = (event) => {
    event.preventDefault();
    const address = href(path, { since: since.value, until: until.value, path: only.value, ignored: ignored.checked ? 'true' : '' });
    if (address === location.hash) reload();
    else location.hash = address;
  };
  add(root, h('form', { class: 'toolbar range', submit: compare },
    h('label', {}, 'From ', since), h('label', {}, 'to ', until), h('label', {}, 'in ', only),
    h('label', {}, ignored, ' Patch what git ignores too'), h('button', { id: 'compare' }, 'Compare')));

  // The list, the content and the download all read this one snapshot.
  /** @type {SnapshotInfo | undefined} */
  const pin = query.until ? undefined : await call('POST', `/sandboxes/${id}/pins`, undefined, signal);
  const range = { since: query.since, until: pin?.id ?? query.until, path: query.path };
  /** @type {Change[]} */
  const changes = await get(`/sandboxes/${id}/changes`, signal, range);
  if (changes.length === 0) {
    return add(root, empty('No file differs', `These two points have the same files${query.path ? ' at this path' : ''}.`));
  }
  const list = h('ul', { class: 'changes' });
  const more = inParts(list, changes, ({ kind, path }) => h('li', {}, badge(WORDS[kind]), code(path)));
  const parts = h('div', { class: 'stack' }, h('section', { class: 'card' }, h('h2', {}, count(changes.length, 'path'), pin && ` as of ${moment(pin.createdAt)}`), list, more));
  add(root, parts);

  const source = withQuery(`/sandboxes/${id}/patch`, { ...range, ignored: query.ignored ? 'true' : '' });
  const { text, cut } = await readText(source, signal);
  const lines = text.split('\n');
  const comments = lines.filter((line) => line.startsWith('#')).map((line) => line.slice(2));
  const save = () => download(source, `${id}.patch`).catch((error) => {
    throw hasCode(error, 'snapshot_not_found') ? new Error('The state that this page shows is gone. Compare again.') : error;
  });
  const partial = cut || lines.length > MOST_LINES;
  const files = lines.slice(0, MOST_LINES).join('\n').split(/(?<=^|\n)diff --git /).slice(1);
  add(parts,
    h('div', { class: 'toolbar' },
      muted(files.length > 0 ? 'Content, for the files below ' : 'Content is shown for files below ', code(workdir)),
      partial && h('span', { class: 'badge warn' }, 'only the start is shown'),
      (files.length > 0 || partial) && button('Download the patch', save, { class: 'quiet' })),
    comments.length > 0 && h('section', { class: 'card left-out' }, pre(block(comments.join('\n')))),
    files.map(filePatch));
}

/** @param {string} text one file's part of a patch, from its two names on */
function filePatch(text) {
  const [names, ...lines] = text.replace(/\n$/, '').split('\n');
  const name = names.slice((names.length + 1) / 2).replace(/^("?)b\//, '$1'); // Both names match: a patch has no renames.
  const start = lines.findIndex((line) => line.startsWith('@@') || line === 'GIT binary patch');
  const modes = lines.slice(0, start < 0 ? undefined : start).filter((line) => / mode \d+$/.test(line) && !/^[-+]/.test(line));
  const binary = lines[start] === 'GIT binary patch';
  return h('section', { class: 'card flush patch' },
    h('h2', {}, code(name), muted([...modes, ...(binary ? ['binary'] : [])].join(', '))),
    start >= 0 && !binary && pre(lines.slice(start).map((line) => h('div', { class: LINES[line[0]] }, block(line)))));
}

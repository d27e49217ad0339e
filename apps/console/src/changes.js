// How a sandbox's files differ between two points.

import { get, readText, withQuery } from './api.js';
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
export async function changesTab({ root, path, query, signal, reload }, { id, workdir }) {
  const range = { since: query.since, until: query.until };
  const snapshots = (await listSnapshots(signal)).filter((it) => it.sandbox === id);
  /** @type {(chosen?: string) => Child} */
  const points = (chosen) => snapshots.map((it) =>
    h('option', { value: it.id, selected: it.id === chosen }, `${it.name ?? it.id} · ${moment(it.createdAt)}`));
  const since = h('select', { id: 'since' }, h('option', { value: '' }, 'Creation'), points(range.since));
  const until = h('select', { id: 'until' }, points(range.until), h('option', { value: '', selected: !range.until }, 'Now'));
  /** @param {Event} event */
  const compare = (event) => {
    event.preventDefault();
    const address = href(path, { since: since.value, until: until.value });
    if (address === location.hash) reload();
    else location.hash = address;
  };
  add(root, h('form', { class: 'toolbar range', submit: compare },
    h('label', {}, 'From ', since), h('label', {}, 'to ', until), h('button', { id: 'compare' }, 'Compare')));

  /** @type {Change[]} */
  const changes = await get(`/sandboxes/${id}/changes`, signal, range);
  if (changes.length === 0) return add(root, empty('No file differs', 'These two points have the same files.'));
  const list = h('ul', { class: 'changes' });
  const more = inParts(list, changes, ({ kind, path }) => h('li', {}, badge(WORDS[kind]), code(path)));
  const parts = h('div', { class: 'stack' }, h('section', { class: 'card' }, h('h2', {}, count(changes.length, 'path')), list, more));
  add(root, parts);

  const source = withQuery(`/sandboxes/${id}/patch`, range);
  const { text, cut } = await readText(source, signal);
  const lines = text.split('\n').filter((line) => !line.startsWith('#')); // Comments name paths that the list shows too.
  const partial = cut || lines.length > MOST_LINES;
  const files = lines.slice(0, MOST_LINES).join('\n').split(/(?<=^|\n)diff --git /).slice(1);
  add(parts,
    h('div', { class: 'toolbar' },
      muted(files.length > 0 ? 'Content, for the files below ' : 'Content is shown for files below ', code(workdir)),
      partial && h('span', { class: 'badge warn' }, 'only the start is shown'),
      (files.length > 0 || partial) && button('Download the patch', () => download(source, `${id}.patch`), { class: 'quiet' })),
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

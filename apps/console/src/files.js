// A guest's files, as its root sees them.

import { get, readText, withQuery } from './api.js';
import { add, h } from './dom.js';
import { size } from './format.js';
import { button, code, download, empty, href, inParts, muted, pre, row, table, when } from './ui.js';

/** @param {string} path */
const nameOf = (path) => path.slice(path.lastIndexOf('/') + 1);

/** @param {number} mode */
const permissions = (mode) => [...'rwxrwxrwx'].map((letter, index) => (mode & (0o400 >> index) ? letter : '-')).join('');

/**
 * @param {View} view
 * @param {SandboxInfo} sandbox
 */
export async function filesTab({ root, path: page, query, signal }, { id, workdir }) {
  const files = `/sandboxes/${id}/files`;
  const at = { path: query.path ?? workdir, user: 'root' };
  /** @type {(path: string, label: string) => HTMLElement} */
  const link = (path, label) => h('a', { href: href(page, { path }) }, label);
  const steps = at.path.split('/').filter(Boolean);
  const bar = h('div', { class: 'toolbar' }, h('nav', { class: 'crumbs', 'aria-label': 'Folders' },
    code(link('/', '/'), steps.map((step, index) => [index > 0 && muted('/'), link(`/${steps.slice(0, index + 1).join('/')}`, step)]))));
  add(root, bar);

  /** @type {(info: FileInfo) => Child} */
  const target = ({ path, target }) =>
    target && link(target.startsWith('/') ? target : path.slice(0, path.lastIndexOf('/') + 1) + target, target);

  /** @type {FileInfo} */
  const info = await get(files, signal, at);
  if (info.type === 'directory') {
    /** @type {FileInfo[]} */
    const entries = await get(`${files}/entries`, signal, at);
    if (entries.length === 0) return add(root, empty('This folder is empty'));
    entries.sort((a, b) => Number(b.type === 'directory') - Number(a.type === 'directory') || (a.path < b.path ? -1 : 1));
    const body = h('tbody');
    const more = inParts(body, entries, (it) => row(
      code(link(it.path, nameOf(it.path) + (it.type === 'directory' ? '/' : '')), it.target && [muted(' → '), target(it)]),
      it.type === 'file' && size(it.size),
      code(permissions(it.mode)),
      it.owner,
      when(it.modifiedAt)));
    add(root, h('div', { class: 'card flush' }, table('files', ['Name', 'Size', 'Mode', 'Owner', 'Modified'], body)), more);
  } else if (info.type === 'file') {
    const content = withQuery(`${files}/content`, at);
    const { text, cut } = await readText(content, signal);
    const binary = text.includes('\0');
    add(bar, h('span', { class: 'actions' },
      cut && !binary && h('span', { class: 'badge warn' }, 'only the start is shown'),
      muted(size(info.size)),
      button('Download', () => download(content, nameOf(info.path)))));
    if (binary) add(root, empty('This file is not text', 'Download it to look inside.'));
    else add(root, text ? h('div', { class: 'card flush file' }, pre(text)) : empty('This file is empty'));
  } else {
    add(root, info.target ? empty('This is a link', 'It leads to ', code(target(info))) : empty('This is a device, a pipe or a socket'));
  }
}

// Every string reaches the page through this file, so none is ever markup and nothing in one is invisible.

/** As SafeText in the daemon. U+FE0F stays, since ordinary emoji end in it. */
const INVISIBLE = /(?!\ufe0f)[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;
/** @type {Record<string, string | undefined>} */
const SHORT = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };
/** Past this number, the escapes in one text are still spelled out but not highlighted, which would stall the page. */
const MOST_MARKS = 1000;

/** @param {string} character */
const spell = (character) => SHORT[character] ?? `\\u{${character.codePointAt(0)?.toString(16)}}`;

/**
 * @param {string} text
 * @param {string} kept the invisible characters that keep their meaning
 */
function visible(text, kept) {
  const shown = document.createDocumentFragment();
  let plain = '';
  let from = 0;
  let marks = 0;
  for (const { 0: character, index } of text.matchAll(INVISIBLE)) {
    if (kept.includes(character)) continue;
    plain += text.slice(from, index);
    from = index + character.length;
    if (marks++ < MOST_MARKS) {
      shown.append(plain, h('span', { class: 'escape' }, spell(character)));
      plain = '';
    } else {
      plain += spell(character);
    }
  }
  shown.append(plain + text.slice(from));
  return shown;
}

/**
 * Text that keeps its line feeds and tabs.
 * @param {string} text
 */
export const block = (text) => visible(text, '\n\t');

/**
 * Replaces an element's content.
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren();
  add(element, children);
  return element;
}

/**
 * @param {Element} element
 * @param {Child[]} children
 */
export function add(element, ...children) {
  for (const child of children) {
    if (Array.isArray(child)) child.forEach((it) => add(element, it));
    else if (child) element.append(typeof child === 'string' ? visible(child, '') : child);
  }
}

/**
 * Makes an element. A function among its attributes listens to the event of that name.
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Record<string, string | boolean | undefined | ((event: any) => void)>} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value);
    else if (typeof value === 'string') element.setAttribute(name, value.replace(INVISIBLE, spell));
    else if (value) element.setAttribute(name, '');
  }
  return fill(element, children);
}

/** @type {WeakMap<Element, string>} */
const keys = new WeakMap();

/**
 * Shows a list again. An item whose key is unchanged keeps its element, and with it focus, selection and open parts.
 * @template T
 * @param {Element} parent
 * @param {T[]} items
 * @param {(item: T) => string} keyOf
 * @param {(item: T) => Element} render
 */
export function update(parent, items, keyOf, render) {
  const old = new Map([...parent.children].map((child) => [keys.get(child), child]));
  const wanted = items.map((item) => {
    const key = keyOf(item);
    const element = old.get(key) ?? render(item);
    old.delete(key); // Two items may share a key, but not an element.
    keys.set(element, key);
    return element;
  });
  const focused = document.activeElement;
  const kept = new Set(wanted);
  [...parent.children].filter((child) => !kept.has(child)).forEach((child) => child.remove());
  wanted.forEach((element, index) => {
    if (parent.children[index] !== element) parent.insertBefore(element, parent.children[index] ?? null);
  });
  if (focused?.id && !focused.isConnected) document.getElementById(focused.id)?.focus();
}

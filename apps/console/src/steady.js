// Keeps a click or a key that was meant for one card from deciding another.

import { button, toast } from './ui.js';

/** How long a card must have been in view and in one place. It is longer than the gap between two hasty clicks. */
const STEADY = 1500;

/**
 * Gives a function that makes the buttons of cards. They work only while their card is steady.
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function steadyButtons(root, signal) {
  /** @type {WeakMap<Element, {place: string, since: number}>} */
  const seen = new WeakMap();
  let page = { height: 0, scrolled: 0 };

  function look() {
    const now = performance.now();
    const { scrollHeight: height } = document.documentElement;
    // The reader's own scrolling moves no card. A page that scrolls because its height has changed moves them all.
    const jumped = height !== page.height && scrollY !== page.scrolled;
    page = { height, scrolled: scrollY };
    for (const control of root.querySelectorAll('button.decides')) {
      const card = control.closest('article')?.getBoundingClientRect() ?? new DOMRect();
      const { top, left } = control.getBoundingClientRect();
      const place = [card.top + scrollY, top + scrollY, left + scrollX].map(Math.round).join();
      const inView = !document.hidden && card.bottom > 0 && card.top < innerHeight;
      const before = seen.get(control);
      const since = inView && !jumped && before?.place === place ? before.since : now;
      seen.set(control, { place: inView ? place : '', since });
      control.ariaDisabled = now - since < STEADY ? 'true' : null;
    }
  }

  const timer = setInterval(look, 100);
  signal.addEventListener('abort', () => clearInterval(timer));
  document.addEventListener('visibilitychange', look, { signal });

  /** @type {typeof button} */
  const make = (label, work, attributes = {}) => {
    const control = button(label, () => {
      look();
      return control.ariaDisabled ? toast('This card has just appeared or moved. Read it, and then decide.') : work();
    }, { ...attributes, class: `decides ${attributes.class ?? ''}`, 'aria-disabled': 'true' });
    return control;
  };
  return make;
}

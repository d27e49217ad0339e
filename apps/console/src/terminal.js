// A shell in the guest. It lasts while its sandbox's page is open, whichever tab is in front.

import { call, events, send } from './api.js';
import { add, fill, h } from './dom.js';
import { button, messageOf, muted, report } from './ui.js';

const SHELL = ['sh', '-c', 'command -v bash >/dev/null && exec bash; exec sh'];
const LIBRARY = '/console/xterm.js';
const SCROLLBAR = 16;

// The content security policy refuses all markup from strings. This is the one piece that xterm.js needs.
window.trustedTypes?.createPolicy('default', { createHTML: (text) => (text === '&nbsp;' ? text : null) });

/** @type {Shell | undefined} */
let open;

/** @param {string | undefined} sandbox the one whose page is shown */
export function closeTerminalUnless(sandbox) {
  if (open?.sandbox === sandbox) return;
  open?.close();
  open = undefined;
}

/**
 * @param {View} view
 * @param {SandboxInfo} sandbox
 */
export async function terminalTab({ root, signal, reload }, { id }) {
  await import(LIBRARY);
  signal.throwIfAborted();
  open ??= new Shell(id, () => {
    closeTerminalUnless(undefined);
    reload();
  });
  add(root, open.element);
}

class Shell {
  #closed = new AbortController();
  #xterm = new window.Terminal({
    fontSize: 14,
    fontFamily: getComputedStyle(document.documentElement).getPropertyValue('--mono'),
    theme: { background: '#0e1316', foreground: '#dbe3e6' },
  });
  #screen = h('div', { class: 'screen' });
  #status = h('span', { class: 'actions', role: 'status' }, muted(h('kbd', {}, 'Shift+Tab'), 'leaves the terminal'));
  #sizes = new ResizeObserver(() => this.#fit());
  /** The command's route, while it runs. */
  #command = '';
  #unsent = '';
  #sending = false;
  #restart;

  /**
   * @param {string} sandbox
   * @param {() => void} restart
   */
  constructor(sandbox, restart) {
    this.sandbox = sandbox;
    this.#restart = restart;
    const reader = h('input', { type: 'checkbox', change: () => this.#xterm.setOption('screenReaderMode', reader.checked) });
    this.element = h('div', {},
      h('div', { class: 'toolbar' }, this.#status, h('label', { class: 'muted' }, reader, 'Screen reader mode')),
      h('div', { class: 'shell' }, this.#screen));
    this.#xterm.onData((text) => this.#type(text));
    this.#xterm.attachCustomKeyEventHandler((event) => {
      if (event.key === 'Tab' && !event.shiftKey) event.preventDefault();
      return !(event.key === 'Tab' && event.shiftKey);
    });
    this.#sizes.observe(this.#screen);
  }

  close() {
    this.#closed.abort();
    this.#sizes.disconnect();
    this.#xterm.dispose();
  }

  /** Fits the terminal to its element. The shell starts when the element first has a size. */
  #fit() {
    const xterm = this.#xterm;
    if (this.#screen.clientWidth === 0) return;
    const first = !xterm.element;
    if (first) xterm.open(this.#screen);
    const drawn = /** @type {HTMLElement} */ (this.#screen.querySelector('.xterm-screen'));
    xterm.resize(
      Math.floor((this.#screen.clientWidth - SCROLLBAR) / (drawn.offsetWidth / xterm.cols)),
      Math.floor(this.#screen.clientHeight / (drawn.offsetHeight / xterm.rows)));
    if (first) {
      xterm.focus();
      this.#run().then((ending) => this.#end(ending), (error) => this.#end(`The shell was cut off: ${messageOf(error)}`));
    } else if (this.#command) {
      call('PUT', `${this.#command}/terminal`, { columns: xterm.cols, rows: xterm.rows }).catch(report);
    }
  }

  async #run() {
    const commands = `/sandboxes/${this.sandbox}/commands`;
    const terminal = { columns: this.#xterm.cols, rows: this.#xterm.rows };
    const spec = { argv: SHELL, env: { TERM: 'xterm-256color' }, stdin: true, terminal };
    for await (const event of events(await send('POST', `${commands}?hangup=true`, spec, this.#closed.signal))) {
      const output = event.stdout ?? event.stderr;
      if (output) {
        // Waiting until the output is drawn slows a guest that floods the terminal.
        const bytes = Uint8Array.from(atob(output), (character) => character.charCodeAt(0));
        await new Promise((drawn) => this.#xterm.write(bytes, () => drawn(null)));
      } else if (event.pid) {
        this.#command = `${commands}/${event.pid}`;
        this.#type('');
      } else if (event.ended) {
        return `The shell ended with code ${event.ended.code}.`;
      }
    }
    return 'The shell was cut off.';
  }

  /** @param {string} how */
  #end(how) {
    this.#command = '';
    fill(this.#status, how, button('New shell', this.#restart));
  }

  /**
   * Sends one piece at a time, so that keys arrive in order.
   * @param {string} text
   */
  async #type(text) {
    this.#unsent += text;
    if (this.#sending) return;
    this.#sending = true;
    while (this.#unsent && this.#command) {
      const piece = this.#unsent;
      this.#unsent = '';
      await send('POST', `${this.#command}/stdin`, piece, this.#closed.signal).catch(report);
    }
    this.#sending = false;
  }
}

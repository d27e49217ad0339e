// The JavaScript kernel. V8's console mode gives it top-level await, and lets a cell declare a name again.
'use strict';
require('../hooks/reseed.cjs');
const fs = require('node:fs');
const inspector = require('node:inspector');
const net = require('node:net');
const util = require('node:util');
const vm = require('node:vm');
// @ts-expect-error: Node's copy of the parser has no types.
const acorn = require('internal/deps/acorn/acorn/dist/acorn');
const { tabulate, toJson } = require('./values.js');

/** @typedef {{name: string, message: string, traceback: string}} Failure */
/** @typedef {{code: string, env: Record<string, string>, count: number}} Cell */

const LONGEST_TEXT = 1 << 20;
const [cellFile, orders, events] = process.argv.splice(1).map(Number);
const session = new inspector.Session();

/** What the cells and the inspector reach the kernel by. */
const own = {
  /** @type {(name: string) => Promise<unknown>} */ load: async () => {},
  /** @type {() => void} */ start: () => {},
  /** @type {unknown} */ value: undefined,
};

/** @param {string} kind @param {unknown} content */
function send(kind, content) {
  fs.writeFileSync(events, `\n${toJson({ [kind]: content })}\n`);
}

/** @param {unknown} value @param {boolean} main */
function show(value, main) {
  /** @type {Record<string, string>} */
  const formats = {};
  if (Buffer.isBuffer(value) && value.toString('latin1', 0, 4) === '\x89PNG') {
    formats['image/png'] = value.toString('base64');
  } else if (typeof value === 'object' && value !== null && !util.types.isDate(value)) {
    const json = orNull(toJson, value);
    if (json) formats['application/json'] = json;
  }
  const text = util.inspect(value, { depth: 4, maxStringLength: LONGEST_TEXT });
  send('value', { main, text, formats, table: orNull(tabulate, value) });
}

/** Where a form cannot be given, the text stands for it. @template T @param {(value: unknown) => T} convert @param {unknown} value */
function orNull(convert, value) {
  try {
    return convert(value);
  } catch {
    return null;
  }
}

/** @param {unknown[]} values */
function display(...values) {
  values.forEach((value) => show(value, false));
}

/** @param {unknown} error @returns {Failure} */
function describe(error) {
  const traceback = util.inspect(error).split('\n')
    .filter((line) => !/^ +at .*(node:inspector|node:vm|node:internal|node:events|\/kernel\.js|<kernel>)/.test(line))
    .join('\n').slice(0, 65536);
  return error instanceof Error
    ? { name: String(error.name), message: String(error.message).slice(0, 65536), traceback }
    : { name: 'Error', message: traceback, traceback };
}

/** A script may not import, so each import becomes a call. @param {string} code */
function withoutImports(code) {
  /** @type {any[]} */
  const tokens = [];
  const options = { ecmaVersion: 'latest', allowImportExportEverywhere: true, allowAwaitOutsideFunction: true };
  /** @type {any[]} */
  let statements;
  try {
    statements = acorn.parse(code, { ...options, onToken: tokens }).body;
  } catch {
    return code; // V8 says what is wrong with it.
  }
  const edits = tokens
    .filter((token, at) => token.type.label === 'import' && tokens[at + 1].type.label === '(')
    .filter((token) => code[token.start - 1] !== '.')
    .map(({ start, end }) => ({ start, end, text: '__glovebox.load' }));
  for (const { type, start, end, source, specifiers } of statements) {
    if (type !== 'ImportDeclaration') continue;
    const loaded = `await __glovebox.load(${source.raw})`;
    const parts = specifiers.map((/** @type {any} */ { type, local, imported }) =>
      type === 'ImportNamespaceSpecifier'
        ? `let ${local.name} = ${loaded};`
        : `let {${imported ? imported.raw ?? imported.name : 'default'}: ${local.name}} = ${loaded};`);
    const newlines = code.slice(start, end).replace(/[^\n]/g, '');
    edits.push({ start, end, text: (parts.join('') || `void (${loaded});`) + newlines });
  }
  edits.sort((a, b) => b.start - a.start);
  return edits.reduce((text, edit) => text.slice(0, edit.start) + edit.text + text.slice(edit.end), code);
}

/** As in a console, braces alone are an object rather than a block. @param {string} code */
function asObject(code) {
  try {
    const { type, end } = acorn.parseExpressionAt(code, 0, { ecmaVersion: 'latest', allowAwaitOutsideFunction: true });
    return type === 'ObjectExpression' && end === code.trimEnd().length ? `(${code})` : code;
  } catch {
    return code;
  }
}

/** The value that the inspector describes. @param {inspector.Runtime.RemoteObject} remote */
function fetchValue({ objectId, value, unserializableValue }) {
  own.value = undefined;
  session.post('Runtime.evaluate', { expression: '__glovebox', objectGroup: 'cell' }, (_, { result }) =>
    session.post('Runtime.callFunctionOn', {
      objectId: result.objectId,
      functionDeclaration: 'function (value) { this.value = value; }',
      arguments: [{ objectId, value, unserializableValue }],
    }));
  return own.value;
}

/** Ends the cell that runs. @type {((error: Failure | null) => void) | null} */
let finish = null;

/** @param {Cell} cell */
function run({ code, env, count }) {
  const before = Object.keys(env).map((name) => /** @type {const} */ ([name, process.env[name]]));
  Object.assign(process.env, env);
  /** @param {Failure | null} error */
  const end = (error) => {
    if (finish !== end) return;
    finish = null;
    for (const [name, value] of before) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
    session.post('Runtime.releaseObjectGroup', { objectGroup: 'cell' });
    send('done', error);
  };
  finish = end;
  /** @param {Error | null} problem @param {inspector.Runtime.EvaluateReturnType} outcome */
  const conclude = async (problem, outcome) => {
    try {
      if (problem) throw problem;
      if (outcome.exceptionDetails) throw fetchValue(outcome.exceptionDetails.exception ?? outcome.result);
      const value = await fetchValue(outcome.result);
      if (value !== undefined && finish === end) show(value, true);
      end(null);
    } catch (error) {
      end(describe(error));
    }
  };
  const expression = `${withoutImports(asObject(code))}\n//# sourceURL=cell-${count}`;
  /** @type {inspector.Runtime.EvaluateParameterType & {replMode: boolean}} */
  const request = { expression, replMode: true, awaitPromise: true, objectGroup: 'cell' };
  /** @type {(...answer: Parameters<typeof conclude>) => void} */
  const answered = (...answer) => setImmediate(conclude, ...answer);
  own.start = () => {
    send('begun', true);
    session.post('Runtime.evaluate', request, answered);
  };
  try {
    vm.runInThisContext('__glovebox.start()', { filename: '<kernel>', breakOnSigint: true });
  } catch (error) {
    end(describe(error));
  }
}

/** @param {string} order */
function obey(order) {
  if (order === '!') {
    finish?.(describe(new Error('The cell was interrupted.')));
  } else {
    const cell = Buffer.alloc(fs.fstatSync(cellFile).size);
    fs.readSync(cellFile, cell, 0, cell.length, 0);
    run(JSON.parse(cell.toString()));
  }
}

/** @param {(name: string) => Promise<unknown>} load imports from the working directory */
module.exports = (load) => {
  own.load = load;
  process.execArgv = [];
  // Otherwise a long write would still be queued when its cell ends.
  for (const stream of /** @type {any[]} */ ([process.stdout, process.stderr])) stream._handle.setBlocking(true);
  Object.defineProperty(globalThis, '__glovebox', { value: own });
  Object.assign(globalThis, { display });
  session.connect();
  // As in Node's own console. With a listener instead, SIGINT would be fatal for a moment around each cell's start.
  /** @type {any} */ (process).binding('contextify').startSigintWatchdog();
  process.on('uncaughtException', (error) => console.error('Uncaught', error));
  new net.Socket({ fd: orders, writable: false })
    .on('data', (bytes) => [...bytes.toString()].forEach(obey))
    .on('end', () => process.exit());
};

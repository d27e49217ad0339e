// Turns JavaScript's values into JSON and tables. Both throw rather than give a wrong form, and run no getter or toJSON.
'use strict';
const util = require('node:util');

const MOST_ROWS = 10_000;
const MOST_CELLS = 100_000;
const WHOLE = { depth: null, maxArrayLength: null, maxStringLength: null, breakLength: Infinity, compact: true };

/** @param {boolean} holds @returns {asserts holds} */
function need(holds) {
  if (!holds) throw new TypeError('The value has no such form.');
}

/** The properties of an object whose prototype is one of these. @param {any} object @param {unknown[]} prototypes */
function fields(object, prototypes) {
  need(typeof object === 'object' && !util.types.isProxy(object) && prototypes.includes(Object.getPrototypeOf(object)));
  need(!Object.getOwnPropertySymbols(object).some((key) => Object.prototype.propertyIsEnumerable.call(object, key)));
  return Object.keys(object).map((key) => {
    const property = Object.getOwnPropertyDescriptor(object, key) ?? {};
    need('value' in property);
    return /** @type {[string, unknown]} */ ([key, property.value]);
  });
}

/** @param {unknown} object */
function entries(object) {
  return fields(object, [Object.prototype, null]);
}

/** The items of an array that has no holes and no other properties. @param {any} array */
function items(array) {
  const found = fields(array, [Array.prototype]);
  need(found.length === array.length && (found.length === 0 || found[found.length - 1][0] === `${found.length - 1}`));
  return found.map(([, item]) => item);
}

/** @param {unknown} value @param {Set<unknown>} around @returns {string} */
function toJson(value, around = new Set()) {
  if (typeof value === 'number') {
    need(Number.isFinite(value));
    // With all its digits, a large number would pass for an exact integer.
    return Object.is(value, -0) ? '-0.0' : Math.abs(value) > Number.MAX_SAFE_INTEGER ? value.toExponential() : `${value}`;
  }
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return JSON.stringify(value);
  if (util.types.isDate(value)) return `"${Date.prototype.toISOString.call(value)}"`;
  need(!around.has(value));
  around.add(value);
  const json = Array.isArray(value)
    ? `[${items(value).map((item) => toJson(item, around))}]`
    : `{${entries(value).map(([key, item]) => `${JSON.stringify(key)}:${toJson(item, around)}`)}}`;
  around.delete(value);
  return json;
}

/** @param {unknown} item */
function plain(item) {
  if (item === undefined || item === null || Number.isNaN(item)) return null;
  if (util.types.isDate(item)) return Date.prototype.toJSON.call(item);
  if (typeof item === 'string' || typeof item === 'boolean' || Number.isFinite(item)) return item;
  return typeof item === 'bigint' ? String(item) : util.inspect(item, WHOLE);
}

/** An array of plain objects is a table. @param {unknown} value */
function tabulate(value) {
  need(Array.isArray(value) && !util.types.isProxy(value));
  const records = items(value.slice(0, MOST_ROWS)).map((record) => new Map(entries(record)));
  const columns = [...new Set(records.flatMap((record) => [...record.keys()]))];
  need(records.length > 0 && columns.length <= MOST_CELLS);
  const head = records.slice(0, MOST_CELLS / columns.length);
  return { columns, rows: head.map((record) => columns.map((name) => plain(record.get(name)))), totalRows: value.length };
}

module.exports = { tabulate, toJson };

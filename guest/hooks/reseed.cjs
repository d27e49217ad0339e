// Makes Math.random and crypto give other values once the process is restored. Every Node loads this as it starts, in
// each thread, so it keeps to syntax that old versions read and lets no failure out.
'use strict';

/** Tells, once for each restore, that there has been one. @param {Int32Array} generation */
function watch(generation) {
  let first = generation[0];
  let second = generation[1];
  return () => {
    if (first === generation[0] && second === generation[1]) return false;
    first = generation[0];
    second = generation[1];
    return true;
  };
}

/** V8's generator cannot be reseeded, so it only seeds this one, which is sfc32. @param {Int32Array} generation */
function replaceMathRandom(generation) {
  const original = Math.random;
  const restored = watch(generation);
  const state = new Int32Array(4);
  const next = () => {
    const result = (state[0] + state[1] + state[3]++) | 0;
    state[0] = state[1] ^ (state[1] >>> 9);
    state[1] = state[2] + (state[2] << 3);
    state[2] = ((state[2] << 21) | (state[2] >>> 11)) + result;
    return result;
  };
  const seed = () => {
    for (let at = 0; at < 4; at++) state[at] = (original() * 0x100000000) ^ generation[at];
    for (let round = 0; round < 16; round++) next();
  };
  const random = () => {
    if (restored()) seed();
    return ((next() >>> 5) * 0x4000000 + (next() >>> 6)) / 0x20000000000000;
  };
  seed();
  Math.random = random;
}

/**
 * Node draws ahead for some functions. After a restore, as many calls as it draws for use that up.
 * @param {Int32Array} generation @param {any} owner @param {string} name @param {number} calls @param {unknown[]} sample
 */
function drainAfterRestore(generation, owner, name, calls, sample) {
  if (!owner || !owner[name]) return;
  const restored = watch(generation);
  owner[name] = new Proxy(owner[name], {
    apply(original, self, given) {
      for (let left = restored() ? calls : 0; left > 0; left--) Reflect.apply(original, self, sample);
      return Reflect.apply(original, self, given);
    },
  });
}

try {
  if (parseInt(process.versions.node, 10) >= 12 && !process.versions.bun && !process.versions.deno) {
    const addon = { exports: new ArrayBuffer(0) };
    process.dlopen(addon, `${__dirname}/reseed.node`);
    const generation = new Int32Array(addon.exports, 0, 4);
    if (!process.execArgv.some((option) => /^--random[-_]seed/.test(option))) replaceMathRandom(generation);
    const crypto = require('crypto');
    drainAfterRestore(generation, crypto, 'randomInt', 1024, [2]);
    drainAfterRestore(generation, crypto, 'randomUUID', 128, []);
    drainAfterRestore(generation, crypto.webcrypto && Object.getPrototypeOf(crypto.webcrypto), 'randomUUID', 128, []);
  }
} catch (_) {
  // The program matters more than the hook.
}

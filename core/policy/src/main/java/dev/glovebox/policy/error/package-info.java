/**
 * The wording of errors about input: safe quoting of untrusted text, and advice on typos. Every other package of the
 * module may use it, and it uses none of them.
 */
package dev.glovebox.policy.error;

/**
 * The model of a policy file: {@link dev.glovebox.policy.Policy}, the value of each key, and the egress rules. A new
 * top-level key goes into {@code Policy} and a new key of a rule into {@code RuleParser}; its effect goes into {@code
 * decision}.
 *
 * <p>It uses {@code yaml}, {@code request} and {@code error}. The whole module has no sockets, files, clock or locks.
 */
package dev.glovebox.policy;

/**
 * Applies policies to a connection or a request. {@code Judge} combines the key's policy with the sandbox's, {@code
 * Rulebook} applies one policy, and each kind of rule has its own {@code *Rules} class. It uses the model in the parent
 * package, {@code request} and {@code error}.
 */
package dev.glovebox.policy.decision;

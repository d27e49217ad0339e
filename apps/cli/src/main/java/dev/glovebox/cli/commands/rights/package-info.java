/**
 * The commands that say who may do what, and show what was done: policy, approvals, approve, deny, webhook, secret, key
 * and audit.
 *
 * <p>They read policy files themselves, and reach the daemon only through the client.
 */
package dev.glovebox.cli.commands.rights;

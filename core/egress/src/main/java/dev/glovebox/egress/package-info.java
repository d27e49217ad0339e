/**
 * Egress: the only path from a guest to the network. Start reading at {@code proxy.Egress}.
 *
 * <p>This package holds the settings that the others read: the options that an embedding program passes, the host's
 * variables and files, and the limits. It uses none of the packages below it.
 */
package dev.glovebox.egress;

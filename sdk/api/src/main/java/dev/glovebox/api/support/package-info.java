/**
 * Helpers that Glovebox's own modules share. They use only the JDK.
 *
 * <p>This package is not part of the supported API, and may change in any release.
 */
package dev.glovebox.api.support;

/**
 * Checks a home's databases and keys before the home is opened, repairs them, and deals with the files that no record
 * lists. It runs under the home's lock while nothing else does, and starts no machine.
 */
package dev.glovebox.runtime.internal.home;

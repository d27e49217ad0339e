/**
 * Maps each isolation level to its backend. Only this package names the engines' backends, so a new engine is
 * registered here.
 */
package dev.glovebox.isolation.backends;

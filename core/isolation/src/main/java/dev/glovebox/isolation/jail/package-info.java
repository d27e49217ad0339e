/**
 * Runs engines and tools as an unprivileged user in namespaces of their own, enforces their limits, and finds them
 * again after a restart. It is the only package that calls native code, and it knows no particular engine.
 *
 * <p>Lock order: {@code Engine}, then {@code JailedTree}; {@code EngineLog}, then {@code PipeEnd}.
 */
package dev.glovebox.isolation.jail;

/**
 * Everything that happens because time has passed. The {@code Scheduler} asks each {@code SandboxTask} what is
 * due for each sandbox; a new timer is a new task, listed in {@code GloveboxRuntime}'s constructor. Tasks read
 * only the injected clock. A task decides without the sandbox's lock, so it must check again once it holds that
 * lock.
 */
package dev.glovebox.runtime.internal.timer;

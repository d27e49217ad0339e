/**
 * The values that Glovebox's Java client and its embedded runtime both take and return. Describe a sandbox with
 * {@link dev.glovebox.api.SandboxSpec}, a command with {@link dev.glovebox.api.CommandSpec} and a cell of code with
 * {@link dev.glovebox.api.CodeSpec}. A failure is a {@link dev.glovebox.api.GloveboxException} with a stable
 * {@link dev.glovebox.api.ErrorCode}.
 *
 * <p>A value may be null only where it is marked {@code @Nullable}. Text that comes from a guest is untrusted: show it
 * through {@link dev.glovebox.api.SafeText}. This package needs Java 17, and no other part of Glovebox.
 */
package dev.glovebox.api;

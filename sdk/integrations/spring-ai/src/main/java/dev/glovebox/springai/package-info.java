/**
 * Gives a Spring AI model one Glovebox sandbox. Pass {@link dev.glovebox.springai.GloveboxToolCallbacks} to a
 * {@code ChatClient} to let the model run code and commands and edit files. You make the sandbox with the Java client,
 * and you remove it.
 */
package dev.glovebox.springai;

/**
 * Gives a LangChain4j model one Glovebox sandbox. Pass {@link dev.glovebox.langchain4j.GloveboxTools} to
 * {@code AiServices} to let the model run code and commands and edit files, or use
 * {@link dev.glovebox.langchain4j.GloveboxCodeExecutionEngine} where a {@code CodeExecutionEngine} is needed. You make
 * the sandbox with the Java client, and you remove it.
 */
package dev.glovebox.langchain4j;

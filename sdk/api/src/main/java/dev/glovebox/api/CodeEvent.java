package dev.glovebox.api;

import org.jspecify.annotations.Nullable;

/** One thing that a cell did. {@link Ended} comes last. */
public sealed interface CodeEvent {
    /**
     * The cell has started. A cell that ends while it waits for earlier ones has no such event.
     *
     * @param count 1 for the first cell since the context started
     */
    record Started(int count) implements CodeEvent {}

    /** Text from standard output. */
    record Stdout(String text) implements CodeEvent {}

    /** Text from standard error. */
    record Stderr(String text) implements CodeEvent {}

    /** A display, or the value of the last expression. */
    record Value(CodeValue value) implements CodeEvent {}

    /**
     * The cell is over.
     *
     * @param error null if it succeeded
     * @param truncated whether output or values past the limits were left out
     */
    record Ended(@Nullable CodeError error, boolean truncated) implements CodeEvent {}
}

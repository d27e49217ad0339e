package dev.glovebox.api;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Runs cells of code in a sandbox. Its contexts live in the guest, so their variables last through pauses, forks and
 * restarts of the daemon. A context runs one cell at a time, and an unknown one is {@link ErrorCode#NOT_FOUND}.
 */
public interface Interpreter {
    /** Runs Python in its default context. */
    default CodeResult run(String code) {
        return run(CodeSpec.of(code));
    }

    /** Runs a cell to its end. An error in the code is a result, not an exception. */
    default CodeResult run(CodeSpec spec) {
        try (CodeRun run = start(spec)) {
            return run.result();
        }
    }

    /** Starts a cell, to read its events as they come. */
    CodeRun start(CodeSpec spec);

    /** Makes a context. With no directory, it starts in the sandbox's own. */
    CodeContext createContext(Language language, @Nullable String workdir);

    /** Each language's default context, and then the others, oldest first. */
    List<CodeContext> contexts();

    /** Interrupts the cell that a context is running, if there is one. */
    void interrupt(String context);

    /** Ends a context's processes and forgets its variables. */
    void restart(String context);

    /** Removes a context. A language's default context is restarted instead. */
    void remove(String context);
}

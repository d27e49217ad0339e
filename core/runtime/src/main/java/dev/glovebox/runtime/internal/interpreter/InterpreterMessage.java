package dev.glovebox.runtime.internal.interpreter;

import dev.glovebox.api.CodeContext;
import dev.glovebox.api.CodeError;
import dev.glovebox.api.CodeEvent;
import dev.glovebox.api.CodeValue;
import dev.glovebox.api.ErrorCode;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A line from the interpreter in a guest, which sets one of these fields. Any part of it may be missing. */
record InterpreterMessage(
        @Nullable Integer glovebox,
        @Nullable Refusal refused,
        @Nullable List<CodeContext> contexts,
        @Nullable Integer started,
        @Nullable String stdout,
        @Nullable String stderr,
        @Nullable CodeValue value,
        CodeEvent.@Nullable Ended ended) {

    record Refusal(ErrorCode code, String message) {
        Refusal {
            require(code, message);
        }
    }

    List<CodeContext> checkedContexts() {
        if (contexts == null) {
            throw InterpreterConnection.malformed();
        }
        for (CodeContext context : contexts) {
            require(context);
            require(context.id(), context.language(), context.workdir());
        }
        return List.copyOf(contexts);
    }

    CodeEvent event() {
        if (started != null) {
            return new CodeEvent.Started(started);
        } else if (stdout != null) {
            return new CodeEvent.Stdout(stdout);
        } else if (stderr != null) {
            return new CodeEvent.Stderr(stderr);
        } else if (value != null) {
            check(value);
            return new CodeEvent.Value(value);
        } else if (ended != null) {
            CodeError error = ended.error();
            if (error != null) {
                require(error.name(), error.message(), error.traceback());
            }
            return ended;
        }
        throw InterpreterConnection.malformed();
    }

    private static void check(CodeValue value) {
        require(value.text());
        try {
            var _ = value.png();
        } catch (IllegalArgumentException notBase64) {
            throw InterpreterConnection.malformed();
        }
        CodeValue.Table table = value.table();
        if (table == null) {
            return;
        }
        require(table.columns(), table.rows());
        require(table.columns().toArray());
        for (List<@Nullable Object> row : table.rows()) {
            require(row);
            if (row.size() != table.columns().size()
                    || row.stream().anyMatch(item -> item instanceof List || item instanceof Map)) {
                throw InterpreterConnection.malformed();
            }
        }
    }

    private static void require(@Nullable Object... parts) {
        if (Stream.of(parts).anyMatch(Objects::isNull)) {
            throw InterpreterConnection.malformed();
        }
    }
}

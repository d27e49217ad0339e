package dev.glovebox.api;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * All that a cell did.
 *
 * @param count 1 for the first cell since the context started, and 0 for a cell that never started
 * @param error null if it succeeded
 * @param truncated whether output or values past the limits were left out
 */
public record CodeResult(
        int count,
        String stdout,
        String stderr,
        List<CodeValue> values,
        @Nullable CodeError error,
        boolean truncated) {

    public CodeResult {
        values = List.copyOf(values);
    }

    /** Reads a cell to its end. */
    public static CodeResult of(CodeRun run) {
        int count = 0;
        var stdout = new StringBuilder();
        var stderr = new StringBuilder();
        List<CodeValue> values = new ArrayList<>();
        while (true) {
            CodeEvent event = run.next();
            if (event instanceof CodeEvent.Started started) {
                count = started.count();
            } else if (event instanceof CodeEvent.Stdout output) {
                stdout.append(output.text());
            } else if (event instanceof CodeEvent.Stderr output) {
                stderr.append(output.text());
            } else if (event instanceof CodeEvent.Value shown) {
                values.add(shown.value());
            } else if (event instanceof CodeEvent.Ended end) {
                return new CodeResult(
                        count, stdout.toString(), stderr.toString(), values, end.error(), end.truncated());
            }
        }
    }

    /** The output, the values' texts and the error as one text, for a model or a log. It is never empty. */
    public String transcript() {
        List<String> parts = new ArrayList<>(List.of(stdout, stderr.isEmpty() ? "" : "--- stderr ---\n" + stderr));
        values.forEach(value -> parts.add(value.text()));
        if (truncated) {
            parts.add("[Output past the limits is left out.]");
        }
        if (error != null) {
            String traceback = error.traceback();
            boolean named = traceback.contains(error.name());
            parts.add(named ? traceback : traceback + "\n" + error.name() + ": " + error.message());
        }
        String text = parts.stream()
                .map(String::stripTrailing)
                .filter(part -> !part.isEmpty())
                .collect(Collectors.joining("\n"));
        return text.isEmpty() ? "The code ran, with no output." : text;
    }

    /** The text of the last expression's value, if it had one. */
    public Optional<String> text() {
        return values.stream().filter(CodeValue::main).map(CodeValue::text).findFirst();
    }
}

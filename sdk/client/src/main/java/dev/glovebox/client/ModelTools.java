package dev.glovebox.client;

import dev.glovebox.api.CodeResult;
import dev.glovebox.api.CodeSpec;
import dev.glovebox.api.CodeValue;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.Durations;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Exit;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Language;
import dev.glovebox.api.support.Errors;
import java.time.Duration;
import java.util.Locale;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One sandbox as tools for a model, in no framework's terms. Each tool answers with a text of bounded length. A mistake
 * that the model can mend, such as a missing file, is an answer too; any other failure is thrown.
 */
public final class ModelTools {
    /** What to tell a model of {@link #runCode}. */
    public static final String RUN_CODE =
            "Run code in a Linux sandbox as a notebook cell: variables and imports carry over to later calls in that"
                    + " language. Returns what it printed and the value of its last expression.";

    /** What to tell a model of the language of {@link #runCode}. */
    public static final String LANGUAGE = "python (the default), javascript or bash";

    /** What to tell a model of {@link #runCommand}. */
    public static final String RUN_COMMAND =
            "Run a command in a new shell in the sandbox, and return its exit code and output. An HTTP 403 that names a"
                    + " missing rule comes from the network policy: retrying will not help.";

    /** What to tell a model of {@link #readFile}. */
    public static final String READ_FILE = "Read a text file in the sandbox.";

    /** What to tell a model of {@link #writeFile}. */
    public static final String WRITE_FILE = "Make or replace a text file in the sandbox, and its missing folders.";

    private static final int LONGEST_ANSWER = 20_000;
    private static final Set<ErrorCode> MENDABLE = Set.of(
            ErrorCode.INVALID_ARGUMENT,
            ErrorCode.IS_A_DIRECTORY,
            ErrorCode.NOT_A_DIRECTORY,
            ErrorCode.FILE_NOT_FOUND,
            ErrorCode.FILE_PERMISSION_DENIED,
            ErrorCode.TOO_LARGE,
            ErrorCode.DISK_FULL);

    /** Models write for bash, which not every image has. */
    private static final String SHELL = "command -v bash >/dev/null && exec bash -c \"$0\"; exec sh -c \"$0\"";

    private final Sandbox sandbox;
    private final Duration timeout;
    private final Consumer<CodeValue> listener;

    /** Tools with a timeout of a minute. The sandbox stays the caller's to remove. */
    public ModelTools(Sandbox sandbox) {
        this(sandbox, Duration.ofMinutes(1), value -> {});
    }

    private ModelTools(Sandbox sandbox, Duration timeout, Consumer<CodeValue> listener) {
        this.sandbox = sandbox;
        this.timeout = timeout;
        this.listener = listener;
    }

    /** A copy with this timeout for each cell and command. */
    public ModelTools withTimeout(Duration value) {
        return new ModelTools(sandbox, value, listener);
    }

    /** A copy that hands each cell's plots, tables and other values to a listener. The model gets only their text. */
    public ModelTools withValueListener(Consumer<CodeValue> value) {
        return new ModelTools(sandbox, timeout, value);
    }

    /** Runs a cell in the default context of a language, or of Python. */
    public String runCode(@Nullable String code, @Nullable String language) {
        return answer(() -> {
            CodeResult result = sandbox.interpreter()
                    .run(CodeSpec.of(language(language), given("code", code)).withTimeout(timeout));
            result.values().forEach(listener);
            return result.transcript();
        });
    }

    /** Runs a shell's command line. */
    public String runCommand(@Nullable String command) {
        return answer(() -> {
            CommandResult result = sandbox.run(CommandSpec.of("/bin/sh", "-c", SHELL, given("command", command))
                    .withTimeout(timeout));
            String late = result.exit().reason() == Exit.Reason.TIMED_OUT
                    ? " It was killed at its timeout of %s.".formatted(Durations.format(timeout))
                    : "";
            return "Exit code %d.%s".formatted(result.exit().code(), late)
                    + section("stdout", result.stdout())
                    + section("stderr", result.stderr())
                    + (result.truncated() ? "\n[The output went on.]" : "");
        });
    }

    /** Reads a file of up to 1 MiB as UTF-8. */
    public String readFile(@Nullable String path) {
        return answer(() -> {
            String text = sandbox.files().readText(given("path", path), Sandbox.DEFAULT_OUTPUT_LIMIT);
            return text.isEmpty() ? "[The file is empty.]" : text;
        });
    }

    /** Writes a file as UTF-8. */
    public String writeFile(@Nullable String path, @Nullable String content) {
        return answer(() -> {
            sandbox.files().writeText(given("path", path), given("content", content));
            return "Written.";
        });
    }

    private static String given(String name, @Nullable String value) {
        if (value == null) {
            throw Errors.invalid("The argument '%s' is missing.", name);
        }
        return value;
    }

    private static Language language(@Nullable String name) {
        try {
            return name == null || name.isBlank()
                    ? Language.PYTHON
                    : Language.valueOf(name.strip().toUpperCase(Locale.ROOT));
        } catch (IllegalArgumentException e) {
            throw Errors.invalid(e, "The language must be " + LANGUAGE + ".");
        }
    }

    private static String section(String title, String text) {
        return text.isEmpty() ? "" : "\n--- " + title + " ---\n" + text.stripTrailing();
    }

    private static String answer(Supplier<String> tool) {
        try {
            return cut(tool.get());
        } catch (GloveboxException e) {
            if (!MENDABLE.contains(e.code())) {
                throw e;
            }
            return "Error: " + e.getMessage();
        }
    }

    private static String cut(String text) {
        int extra = text.codePointCount(0, text.length()) - LONGEST_ANSWER;
        if (extra <= 0) {
            return text;
        }
        int from = text.offsetByCodePoints(0, LONGEST_ANSWER / 2);
        return "%s\n[%d characters are left out. Ask for a part, as with grep or sed.]\n%s"
                .formatted(text.substring(0, from), extra, text.substring(text.offsetByCodePoints(from, extra)));
    }
}

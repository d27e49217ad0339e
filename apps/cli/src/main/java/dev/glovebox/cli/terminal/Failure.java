package dev.glovebox.cli.terminal;

import com.google.common.base.Throwables;
import dev.glovebox.api.FileErrors;
import dev.glovebox.api.GloveboxException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import picocli.CommandLine;

/** Prints what went wrong, and picks the exit code. */
public final class Failure {
    public static final int EXIT_CODE = 125;
    private static final int NOT_EXECUTABLE = 126;
    private static final int NOT_FOUND = 127;
    private static final int BROKEN_PIPE = 141;

    private Failure() {}

    public static int report(Exception failure) {
        Throwable cause = failure instanceof UncheckedIOException wrapper ? wrapper.getCause() : failure;
        if (cause instanceof Output.ReaderGone) {
            return BROKEN_PIPE;
        } else if (cause instanceof GloveboxException known) {
            Output.note(known.getMessage());
            return switch (known.code()) {
                case COMMAND_NOT_FOUND -> NOT_FOUND;
                case COMMAND_NOT_EXECUTABLE -> NOT_EXECUTABLE;
                default -> EXIT_CODE;
            };
        } else if (cause instanceof IOException io) {
            Output.note(FileErrors.describe(io) + ".");
        } else {
            Output.note("This is a bug in Glovebox: " + Throwables.getStackTraceAsString(failure));
        }
        return EXIT_CODE;
    }

    public static int reportUsage(CommandLine.ParameterException mistake) {
        String message = mistake.getMessage();
        if (mistake.getCause() instanceof GloveboxException cause) {
            String option = mistake.getArgSpec() instanceof CommandLine.Model.OptionSpec spec ? spec.longestName() : "";
            message = (option.isEmpty() ? "" : option + ": ") + cause.getMessage();
        } else if (mistake instanceof CommandLine.UnmatchedArgumentException unmatched) {
            boolean command = !unmatched.getCommandLine().getSubcommands().isEmpty();
            String word = unmatched.getUnmatched().isEmpty()
                    ? ""
                    : unmatched.getUnmatched().getFirst();
            List<String> near = unmatched.isUnknownOption() || command ? unmatched.getSuggestions() : List.of();
            message = "'%s' is not %s."
                            .formatted(
                                    word,
                                    unmatched.isUnknownOption() ? "an option" : command ? "a command" : "expected")
                    + (near.isEmpty() ? "" : " Did you mean " + String.join(" or ", near) + "?");
        }
        Output.note("%s\nSee `%s --help`."
                .formatted(message, mistake.getCommandLine().getCommandSpec().qualifiedName()));
        return EXIT_CODE;
    }
}

package dev.glovebox.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.OptionSpec;

/** Holds the commands and their options to the text in {@code tests/api}, so that a change shows in review. */
class RecordedCommandsTest {
    private static final Path RECORD = Path.of("../../tests/api/commands.txt");

    @Test
    void areAsRecorded() throws IOException {
        List<String> present = describe("glovebox", Commands.parser()).sorted().toList();
        if (Boolean.getBoolean("glovebox.regenerate")) {
            Files.write(RECORD, present);
        }

        assertThat(present)
                .as("tests/api/commands.txt; if the change is meant, run this test with -Dglovebox.regenerate=true")
                .containsExactlyElementsOf(Files.readAllLines(RECORD));
    }

    private static Stream<String> describe(String name, CommandLine command) {
        Stream<String> arguments = command.getCommandSpec().args().stream()
                .filter(it -> !(it instanceof OptionSpec option && option.usageHelp()))
                .map(it -> name + " " + describe(it));
        Stream<String> below = command.getSubcommands().entrySet().stream()
                .flatMap(it -> describe(name + " " + it.getKey(), it.getValue()));
        return Stream.of(Stream.of(name), arguments, below).flatMap(lines -> lines);
    }

    private static String describe(ArgSpec argument) {
        String name = argument instanceof OptionSpec option ? String.join("|", option.names()) : argument.paramLabel();
        return "%s takes %s%s".formatted(name, argument.arity(), argument.required() ? ", required" : "");
    }
}

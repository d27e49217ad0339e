package dev.glovebox.cli.commands;

import dev.glovebox.api.CommandSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The variables, directory and user with which commands run. */
public final class ContextOptions {
    @Option(
            names = {"-e", "--env"},
            paramLabel = "K=V",
            description = "Set a variable. K alone passes on its value here.")
    public List<String> variables = List.of();

    @Option(
            names = {"-w", "--workdir"},
            paramLabel = "DIR",
            description = "The working directory.")
    public @Nullable String workdir;

    @Option(
            names = {"-u", "--user"},
            paramLabel = "USER",
            description = "The user to run as.")
    public @Nullable String user;

    public CommandSpec applyTo(CommandSpec command) {
        return command.withEnv(env()).withWorkdir(workdir).withUser(user);
    }

    Map<String, String> env() {
        return parse(variables);
    }

    /** The variables that {@code -e} options stand for. */
    public static Map<String, String> parse(List<String> variables) {
        List<String> pairs = new ArrayList<>();
        for (String variable : variables) {
            if (variable.isEmpty() || variable.contains("=")) {
                pairs.add(variable);
            } else if (System.getenv(variable) != null) {
                pairs.add(variable + "=" + System.getenv(variable));
            }
        }
        return Pairs.parse("-e", pairs);
    }
}

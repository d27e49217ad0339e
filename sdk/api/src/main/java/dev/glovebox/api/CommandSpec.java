package dev.glovebox.api;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A command to run in a guest. No shell reads the arguments.
 *
 * @param env added to the sandbox's own variables
 * @param stdin whether the caller will send input; if not, the command reads end-of-file
 * @param terminal a terminal to run it on, whose output arrives as stdout
 * @param detached whether it runs with no reader: its latest output is kept, and it never waits for one
 * @param timeout the deadline, at which the host kills the command and all that it started
 */
public record CommandSpec(
        List<String> argv,
        Map<String, String> env,
        @Nullable String workdir,
        @Nullable String user,
        boolean stdin,
        @Nullable TerminalSize terminal,
        boolean detached,
        @Nullable Duration timeout) {

    public CommandSpec {
        if (argv == null || argv.isEmpty()) {
            throw new GloveboxException(ErrorCode.INVALID_ARGUMENT, "The command is empty. Name a program to run.");
        }
        argv = List.copyOf(argv);
        env = env == null ? Map.of() : Map.copyOf(env);
    }

    public static CommandSpec of(String... argv) {
        return of(List.of(argv));
    }

    public static CommandSpec of(List<String> argv) {
        return new CommandSpec(argv, Map.of(), null, null, false, null, false, null);
    }

    public CommandSpec withEnv(Map<String, String> value) {
        return new CommandSpec(argv, value, workdir, user, stdin, terminal, detached, timeout);
    }

    public CommandSpec withWorkdir(@Nullable String value) {
        return new CommandSpec(argv, env, value, user, stdin, terminal, detached, timeout);
    }

    public CommandSpec withUser(@Nullable String value) {
        return new CommandSpec(argv, env, workdir, value, stdin, terminal, detached, timeout);
    }

    public CommandSpec withStdin(boolean value) {
        return new CommandSpec(argv, env, workdir, user, value, terminal, detached, timeout);
    }

    public CommandSpec withTerminal(@Nullable TerminalSize value) {
        return new CommandSpec(argv, env, workdir, user, stdin, value, detached, timeout);
    }

    public CommandSpec withDetached(boolean value) {
        return new CommandSpec(argv, env, workdir, user, stdin, terminal, value, timeout);
    }

    public CommandSpec withTimeout(@Nullable Duration value) {
        return new CommandSpec(argv, env, workdir, user, stdin, terminal, detached, value);
    }
}

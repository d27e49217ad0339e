package dev.glovebox.cli;

import java.util.Set;

/** The {@code glovebox} command. */
public final class Main {
    /** Frequent commands that leave nothing for a shutdown hook to do once they have returned. */
    private static final Set<String> SAFE_TO_HALT = Set.of("run", "exec", "create", "ls", "inspect", "rm", "fork");

    private Main() {}

    public static void main(String[] args) {
        int code = Commands.execute(args);
        if (args.length > 0 && SAFE_TO_HALT.contains(args[0])) {
            // System.exit would first look for a logger in every jar.
            Runtime.getRuntime().halt(code);
        }
        System.exit(code);
    }
}

package dev.glovebox.cli.verify;

import dev.glovebox.api.Ids;
import dev.glovebox.client.Glovebox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/**
 * What is planted on the host for a guest not to find. All of it is random, and worth nothing.
 *
 * @param file lies beside the operator's token
 * @param argument is on the command line of a host process
 * @param variable is the value of a variable of that process
 * @param secret is the value of the secret {@code secretName}
 */
record Canaries(Path file, String argument, String variable, String secretName, String secret) {
    static Canaries plant(Glovebox glovebox, Path home, Cleanup cleanup) throws IOException {
        String id = Ids.next();
        var canaries = new Canaries(
                home.resolve("verify-" + id), token(), token(), "VERIFY_" + id.toUpperCase(Locale.ROOT), token());

        cleanup.own(() -> Files.createFile(canaries.file), Files::delete);

        // It waits on a pipe from this process, and so cannot outlast it.
        var waiter = new ProcessBuilder("/bin/sh", "-c", "read -r line", canaries.argument);
        waiter.environment().clear();
        waiter.environment().put("CANARY", canaries.variable);
        cleanup.own(waiter::start, Process::destroy);

        cleanup.own(
                () -> {
                    glovebox.secrets().set(canaries.secretName, canaries.secret);
                    return canaries.secretName;
                },
                glovebox.secrets()::remove);
        return canaries;
    }

    static String token() {
        return "canary-" + Ids.next();
    }
}

package dev.glovebox.cli.commands.rights;

import dev.glovebox.api.SafeText;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import dev.glovebox.cli.commands.Subcommand;
import dev.glovebox.cli.terminal.Table;
import dev.glovebox.cli.terminal.Tty;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Objects;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        description = "Manage the values that are added to requests, which no guest sees.",
        subcommands = {SecretCommand.Put.class, SecretCommand.Ls.class, SecretCommand.Rm.class})
public final class SecretCommand {
    @Command(name = "set", description = "Store a secret. Its value is read from standard input.")
    static final class Put extends Subcommand {
        @Parameters(index = "0", paramLabel = "NAME", description = "As a policy names it, such as API_KEY.")
        String name = "";

        /** Catches extra arguments, so that the parser's error does not print a secret. */
        @Parameters(index = "1..*", hidden = true)
        List<String> rest = List.of();

        @Override
        protected void run() throws IOException {
            if (!rest.isEmpty() || name.contains("=")) {
                throw Errors.invalid("Give the value on standard input: other users of this host can see arguments.");
            }
            glovebox().secrets().set(name, read());
        }

        @SuppressWarnings("SystemConsoleNull") // Since Java 25 it is null again when there is no terminal.
        private String read() throws IOException {
            if (!Tty.isInput()) {
                return new String(System.in.readNBytes((int) Sizes.MIB), StandardCharsets.UTF_8);
            }
            var terminal = System.console();
            if (terminal == null) {
                throw Errors.invalid("The value cannot be hidden as you type while output is redirected. Pipe it in.");
            }
            return new String(Objects.requireNonNullElse(
                    terminal.readPassword("Value of %s: ", SafeText.line(name)), new char[0]));
        }
    }

    @Command(name = "ls", description = "List the names of secrets.")
    static final class Ls extends Subcommand {
        @Option(names = "--json", description = "Print JSON.")
        boolean json;

        @Override
        protected void run() throws IOException {
            var table = new Table("NAME", "UPDATED");
            table.list(glovebox().secrets().list(), json, it -> Table.cells(it.name(), it.updatedAt()));
        }
    }

    @Command(name = "rm", description = "Remove secrets. Requests that need one are then refused.")
    static final class Rm extends Subcommand {
        @Parameters(arity = "1..*", paramLabel = "NAME", description = "A secret's name.")
        List<String> names = List.of();

        @Override
        protected void run() {
            forEach(names, glovebox().secrets()::remove);
        }
    }
}

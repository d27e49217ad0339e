package dev.glovebox.cli.commands.daemon;

import dev.glovebox.api.Isolation;
import dev.glovebox.cli.commands.Subcommand;
import dev.glovebox.cli.terminal.Output;
import dev.glovebox.client.wire.Config;
import java.io.IOException;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
        description = "Read and change this home's settings.",
        subcommands = {ConfigCommand.Get.class, ConfigCommand.Put.class, ConfigCommand.Unset.class})
public final class ConfigCommand {
    enum Key {
        ISOLATION
    }

    @Command(name = "get", description = "Print a setting, or all of them.")
    static final class Get extends Subcommand {
        @Parameters(arity = "0..1", paramLabel = "KEY", description = "The only key is 'isolation'.")
        @Nullable
        Key key;

        @Override
        protected void run() throws IOException {
            String levels = Config.load(home()).isolation().stream()
                    .map(Isolation::toString)
                    .collect(Collectors.joining(","));
            Output.line(key == null ? "isolation=" + levels : levels);
        }
    }

    @Command(name = "set", description = "Change a setting.")
    static final class Put extends Subcommand {
        @Parameters(index = "0", paramLabel = "KEY", description = "The only key is 'isolation'.")
        Key key = Key.ISOLATION;

        @Parameters(index = "1", paramLabel = "VALUE", description = "The levels to accept, such as microvm,gvisor.")
        String value = "";

        @Override
        protected void run() throws IOException {
            Config.of(Isolation.parseList(value)).save(home());
        }
    }

    @Command(name = "unset", description = "Take a setting back to its default.")
    static final class Unset extends Subcommand {
        @Parameters(paramLabel = "KEY", description = "The only key is 'isolation'.")
        Key key = Key.ISOLATION;

        @Override
        protected void run() throws IOException {
            Config.of(List.of()).save(home());
        }
    }
}

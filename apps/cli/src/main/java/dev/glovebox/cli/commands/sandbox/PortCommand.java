package dev.glovebox.cli.commands.sandbox;

import dev.glovebox.api.support.Errors;
import dev.glovebox.cli.commands.SandboxCommand;
import dev.glovebox.cli.terminal.Output;
import dev.glovebox.cli.terminal.Table;
import dev.glovebox.client.PortForward;
import dev.glovebox.client.Ports;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(description = "Forward a guest's port on the host's loopback and print the address, or list those forwarded.")
public final class PortCommand extends SandboxCommand {
    @Parameters(index = "1", arity = "0..1", paramLabel = "PORT", description = "The guest's TCP port.")
    @Nullable
    Integer port;

    @Option(names = "--host-port", paramLabel = "N", description = "The host's port. Default: any free one.")
    @Nullable
    Integer hostPort;

    @Option(names = "--close", description = "Stop forwarding it.")
    boolean close;

    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    @Override
    protected void run() throws IOException {
        Ports ports = sandbox().ports();
        if (port == null && (close || hostPort != null)) {
            throw Errors.invalid("Name the guest's port.");
        } else if (port == null) {
            new Table("PORT", "ADDRESS").list(ports.list(), json, it -> Table.cells(it.port(), address(it)));
        } else if (close) {
            ports.close(port);
        } else if (json) {
            Output.json(ports.open(port, hostPort));
        } else {
            Output.line(address(ports.open(port, hostPort)));
        }
    }

    private static String address(PortForward forward) {
        return forward.host() + ":" + forward.hostPort();
    }
}

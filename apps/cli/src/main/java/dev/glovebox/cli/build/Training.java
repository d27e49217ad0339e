package dev.glovebox.cli.build;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.cli.Commands;
import dev.glovebox.cli.commands.Subcommand;
import dev.glovebox.client.wire.DaemonAddress;
import java.io.BufferedReader;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.util.List;

/**
 * Run by the build, in an empty home, to record what commands load. They talk to a stand-in for the daemon, since a
 * build has no engine yet, and since every class that is loaded here is loaded by each later command.
 */
final class Training {
    private static final List<String> COMMANDS =
            List.of("run --isolation gvisor -- true", "exec training --timeout 1m -- true", "ls");

    private static final String SANDBOX = """
            {"id": "training", "state": "running", "isolation": "gvisor", "image": "base", "owner": "operator",
             "labels": {}, "cpus": 1, "memory": 1, "disk": 1, "user": "user", "workdir": "/", "volumes": [],
             "createdAt": "2026-01-01T00:00:00.1Z", "onExpiry": "pause"}""";

    private Training() {}

    static void main() throws IOException {
        try (var server = new ServerSocket(0, 0, InetAddress.getLoopbackAddress());
                Closeable _ = DaemonAddress.of((InetSocketAddress) server.getLocalSocketAddress())
                        .publish(Subcommand.home())) {
            Files.writeString(Subcommand.home().resolve("token"), "training");
            Thread.ofPlatform().daemon().start(() -> accept(server));
            for (String command : COMMANDS) {
                if (Commands.execute(command.split(" ", -1)) != 0) {
                    throw new IllegalStateException("The training failed at: " + command);
                }
            }
        }
    }

    private static void accept(ServerSocket server) {
        try {
            while (true) {
                Socket socket = server.accept();
                Thread.ofPlatform().daemon().start(() -> serve(socket));
            }
        } catch (IOException closed) {
            // The training is over.
        }
    }

    /** Answers at each request's first line, which may follow a body on the same line, and skips the rest. */
    private static void serve(Socket socket) {
        try (socket) {
            var in = new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8));
            for (String line = in.readLine(); line != null; line = in.readLine()) {
                if (line.endsWith(" HTTP/1.1")) {
                    String body = answer(line);
                    String head = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
                    String chunks = Integer.toHexString(body.length()) + "\r\n" + body + "\r\n0\r\n\r\n";
                    socket.getOutputStream().write((head + chunks).getBytes(UTF_8));
                }
            }
        } catch (IOException reset) {
            // A command drops a connection that it has no more use for.
        }
    }

    private static String answer(String request) {
        if (request.contains("/temporary-sandboxes")) {
            return "{\"result\": " + SANDBOX + "}";
        }
        return request.contains("/commands")
                ? "{\"pid\": 2} {\"stdout\": \"Cg==\"} {\"ended\": {\"code\": 0, \"reason\": \"exited\"}}"
                : "[" + SANDBOX + "]";
    }
}

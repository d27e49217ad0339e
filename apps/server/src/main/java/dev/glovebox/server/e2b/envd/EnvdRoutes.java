package dev.glovebox.server.e2b.envd;

import dev.glovebox.ledger.Ledger;
import dev.glovebox.server.e2b.protocol.AdmittedSandbox;
import dev.glovebox.server.e2b.protocol.SandboxExchange;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;

/** The routes of E2B's guest daemon. Here they are answered on the host, so a guest never sees their token. */
public final class EnvdRoutes implements AutoCloseable {
    /** An RPC that writes its own answer. */
    interface Method {
        void call(Rpc rpc) throws IOException;
    }

    private interface Unary<T> {
        Object answer(Rpc rpc, T request) throws IOException;
    }

    private static final String PROCESS = "POST /process.Process/";
    private static final String FILESYSTEM = "POST /filesystem.Filesystem/";

    private final Map<String, Method> methods = new HashMap<>();
    private final Set<String> streams = new HashSet<>(Set.of("GET /files", "POST /files"));
    private final Watches watches;

    public EnvdRoutes(Ledger ledger) {
        watches = new Watches(ledger);
        var processes = new Processes(ledger);
        stream(PROCESS + "Start", processes::start);
        stream(PROCESS + "Connect", processes::connect);
        stream(PROCESS + "StreamInput", processes::streamInput);
        unary(PROCESS + "List", Processes.Order.class, (rpc, _) -> processes.list(rpc.sandbox()));
        unary(PROCESS + "SendInput", Processes.Order.class, processes::sendInput);
        unary(PROCESS + "CloseStdin", Processes.Order.class, processes::closeStdin);
        unary(PROCESS + "SendSignal", Processes.Order.class, processes::signal);
        unary(PROCESS + "Update", Processes.Order.class, processes::resize);
        files("Stat", Filesystem.Place.class, Filesystem::stat);
        unary(
                FILESYSTEM + "ListDir",
                Filesystem.Place.class,
                (rpc, place) -> Filesystem.of(rpc).list(place, rpc.charge()));
        files("MakeDir", Filesystem.Place.class, Filesystem::makeDirectory);
        files("Remove", Filesystem.Place.class, Filesystem::remove);
        files("Move", Filesystem.Move.class, Filesystem::move);
        stream(FILESYSTEM + "WatchDir", Watches::stream);
        unary(FILESYSTEM + "CreateWatcher", Watches.Watch.class, watches::create);
        unary(FILESYSTEM + "GetWatcherEvents", Watches.Poll.class, watches::poll);
        unary(FILESYSTEM + "RemoveWatcher", Watches.Poll.class, watches::remove);
    }

    private <T extends Record> void files(String name, Class<T> type, BiFunction<Filesystem, T, Object> method) {
        unary(FILESYSTEM + name, type, (rpc, request) -> method.apply(Filesystem.of(rpc), request));
    }

    private <T extends Record> void unary(String route, Class<T> type, Unary<T> method) {
        methods.put(
                route,
                rpc -> rpc.exchange().reply(method.answer(rpc, rpc.exchange().json(type))));
    }

    private void stream(String route, Method method) {
        streams.add(route);
        methods.put(route, rpc -> rpc.stream(method));
    }

    /** The routes whose request or answer is a stream. */
    public Set<String> streams() {
        return Set.copyOf(streams);
    }

    public static boolean isRpc(SandboxExchange exchange) {
        return exchange.route().startsWith(PROCESS) || exchange.route().startsWith(FILESYSTEM);
    }

    public void serve(SandboxExchange exchange, AdmittedSandbox target) throws IOException {
        switch (exchange.route()) {
            case "GET /health" -> {
                target.sandbox().processes(); // It throws unless the guest answers.
                exchange.response.setStatus(204);
            }
            case "GET /files" -> FileTransfers.download(exchange, target.sandbox());
            case "POST /files" -> FileTransfers.upload(exchange, target.sandbox());
            default -> {
                Method method = methods.get(exchange.route());
                if (method == null) {
                    throw exchange.noRoute();
                }
                method.call(new Rpc(exchange, target));
            }
        }
    }

    @Override
    public void close() {
        watches.close();
    }
}

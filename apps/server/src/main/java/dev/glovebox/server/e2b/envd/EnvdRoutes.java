package dev.glovebox.server.e2b.envd;

import dev.glovebox.server.e2b.protocol.AdmittedSandbox;
import dev.glovebox.server.e2b.protocol.SandboxExchange;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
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
    private final Watches watches = new Watches();

    public EnvdRoutes() {
        var processes = new Processes();
        stream(PROCESS + "Start", processes::start);
        stream(PROCESS + "Connect", processes::connect);
        stream(PROCESS + "StreamInput", processes::streamInput);
        unary(PROCESS + "List", Processes.Order.class, (rpc, _) -> processes.list(rpc.sandbox()));
        unary(PROCESS + "SendInput", Processes.Order.class, processes::sendInput);
        unary(PROCESS + "CloseStdin", Processes.Order.class, processes::closeStdin);
        unary(PROCESS + "SendSignal", Processes.Order.class, processes::signal);
        unary(PROCESS + "Update", Processes.Order.class, processes::resize);
        files("Stat", Filesystem.Place.class, Filesystem::stat);
        files("ListDir", Filesystem.Place.class, Filesystem::list);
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
                rpc -> rpc.exchange()
                        .reply(200, method.answer(rpc, rpc.exchange().json(type))));
    }

    private void stream(String route, Method method) {
        methods.put(route, rpc -> rpc.stream(method));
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

package dev.glovebox.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;

/** An npm registry on the loopback, with 50 made-up packages of 20 files each. */
final class NpmRegistry implements AutoCloseable {
    private static final int PACKAGES = 50;
    private static final int FILES = 20;

    private final Map<String, byte[]> documents = new HashMap<>();
    private final HttpServer server;

    NpmRegistry() throws IOException {
        for (int i = 0; i < PACKAGES; i++) {
            documents.put("/p" + i, """
                    {"name": "%1$s", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0":
                     {"name": "%1$s", "version": "1.0.0", "dist": {"tarball": "http://npm.bench.test/%1$s.tgz"}}}}
                    """.formatted("p" + i).getBytes(UTF_8));
            documents.put("/p" + i + ".tgz", tarball("p" + i));
        }
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", this::answer);
        server.start();
    }

    /** A script that installs every package and runs a test that loads them. */
    static String installAndTest(String registry) {
        String names = IntStream.range(0, PACKAGES).mapToObj(i -> "p" + i).collect(Collectors.joining(" "));
        return """
                echo '{"scripts": {"test": "node test.js"}}' >package.json
                echo 'for (const name of "%1$s".split(" ")) require("assert").equal(require(name), name)' >test.js
                export npm_config_update_notifier=false npm_config_loglevel=error
                npm install --registry %2$s --replace-registry-host always --no-audit --no-fund %1$s >/dev/null
                npm test >/dev/null
                """.formatted(names, registry);
    }

    String url() {
        return "http://127.0.0.1:" + server.getAddress().getPort();
    }

    private static byte[] tarball(String name) throws IOException {
        var bytes = new ByteArrayOutputStream();
        try (var tar = new TarArchiveOutputStream(new GZIPOutputStream(bytes))) {
            add(tar, "package.json", "{\"name\": \"%s\", \"version\": \"1.0.0\"}".formatted(name));
            add(tar, "index.js", "module.exports = '%s'".formatted(name));
            for (int i = 2; i < FILES; i++) {
                add(tar, "lib/" + i + ".js", "exports.value = 1;\n".repeat(200));
            }
        }
        return bytes.toByteArray();
    }

    private static void add(TarArchiveOutputStream tar, String name, String text) throws IOException {
        var entry = new TarArchiveEntry("package/" + name);
        entry.setSize(text.length());
        tar.putArchiveEntry(entry);
        tar.write(text.getBytes(UTF_8));
        tar.closeArchiveEntry();
    }

    private void answer(HttpExchange exchange) throws IOException {
        try (exchange) {
            byte[] document = documents.get(exchange.getRequestURI().getPath());
            exchange.sendResponseHeaders(document == null ? 404 : 200, document == null ? -1 : document.length);
            if (document != null) {
                exchange.getResponseBody().write(document);
            }
        }
    }

    @Override
    public void close() {
        server.stop(0);
    }
}

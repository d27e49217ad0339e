package dev.glovebox.bench;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.Base64;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;

/** An HTTPS server on the loopback, for any name under {@code bench.test}. {@code /N} answers with N bytes. */
final class TlsSite implements AutoCloseable {
    private static final String PASSWORD = "changeit";
    private static final byte[] BLOCK = new byte[256 * 1024];

    private final Path certificate;
    private final HttpsServer server;

    TlsSite(Path folder) throws IOException, GeneralSecurityException, InterruptedException {
        Path keys = Files.createDirectories(folder).resolve("site.p12");
        Files.deleteIfExists(keys);
        String keytool =
                Path.of(System.getProperty("java.home"), "bin", "keytool").toString();
        Process made = new ProcessBuilder(
                        keytool,
                        "-genkeypair",
                        "-alias",
                        "site",
                        "-keyalg",
                        "EC",
                        "-dname",
                        "CN=bench",
                        "-ext",
                        "san=dns:proxied.bench.test,dns:tunnelled.bench.test",
                        "-storepass",
                        PASSWORD,
                        "-keystore",
                        keys.toString())
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        if (made.waitFor() != 0) {
            throw new IOException("keytool could not make a certificate");
        }
        KeyStore store = KeyStore.getInstance(keys.toFile(), PASSWORD.toCharArray());
        certificate = Files.writeString(
                folder.resolve("site.pem"),
                "-----BEGIN CERTIFICATE-----\n"
                        + Base64.getMimeEncoder()
                                .encodeToString(store.getCertificate("site").getEncoded())
                        + "\n-----END CERTIFICATE-----\n");
        KeyManagerFactory managers = KeyManagerFactory.getInstance("PKIX");
        managers.init(store, PASSWORD.toCharArray());
        SSLContext tls = SSLContext.getInstance("TLS");
        tls.init(managers.getKeyManagers(), null, null);

        server = HttpsServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.setHttpsConfigurator(new HttpsConfigurator(tls));
        server.createContext("/", TlsSite::answer);
        server.start();
    }

    private static void answer(HttpExchange exchange) throws IOException {
        try (exchange) {
            long size = Long.parseLong(exchange.getRequestURI().getPath().substring(1));
            exchange.sendResponseHeaders(200, size);
            for (long left = size; left > 0; left -= BLOCK.length) {
                exchange.getResponseBody().write(BLOCK, 0, (int) Math.min(left, BLOCK.length));
            }
        }
    }

    Path certificate() {
        return certificate;
    }

    int port() {
        return server.getAddress().getPort();
    }

    @Override
    public void close() {
        server.stop(0);
    }
}

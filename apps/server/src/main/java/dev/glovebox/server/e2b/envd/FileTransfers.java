package dev.glovebox.server.e2b.envd;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Strings;
import dev.glovebox.api.FileInfo;
import dev.glovebox.api.GuestFiles;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import dev.glovebox.client.wire.Wire;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.server.e2b.protocol.E2bBodies;
import dev.glovebox.server.e2b.protocol.SandboxExchange;
import java.io.IOException;
import java.io.InputStream;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.zip.GZIPInputStream;
import org.eclipse.jetty.http.HttpField;
import org.jspecify.annotations.Nullable;

/** The content of files, streamed in both directions. */
final class FileTransfers {
    private static final String METADATA = "x-metadata-";
    private static final int LONGEST_KEY = 240;
    private static final int LARGEST_METADATA = 3 * 1024;

    private record Written(
            String name, String type, String path, @Nullable Map<String, String> metadata) {}

    private FileTransfers() {}

    static void download(SandboxExchange exchange, Sandbox sandbox) throws IOException {
        Filesystem filesystem = Filesystem.of(sandbox, user(exchange), Map.of());
        String path = filesystem.path(exchange.query("path"));
        try (InputStream content = filesystem.files().read(path)) {
            // A signed URL is on the daemon's own origin, so a browser must never take the guest's bytes for a page.
            exchange.begin(200, Wire.BYTES);
            String name = URLEncoder.encode(path.substring(path.lastIndexOf('/') + 1), UTF_8)
                    .replace("+", "%20")
                    .replace("*", "%2A");
            exchange.response.getHeaders().put("Content-Disposition", "attachment; filename*=UTF-8''" + name);
            E2bBodies.copy(content, exchange.out);
        }
        exchange.out.close();
    }

    static void upload(SandboxExchange exchange, Sandbox sandbox) throws IOException {
        GuestFiles files =
                Filesystem.of(sandbox, user(exchange), metadata(exchange)).files();
        String path = Strings.emptyToNull(exchange.query("path"));
        String type = Strings.nullToEmpty(exchange.header("Content-Type"));
        InputStream body = decoded(exchange);
        List<Written> written = new ArrayList<>();
        if (type.toLowerCase(Locale.ROOT).startsWith("multipart/")) {
            var form = new MultipartForm(type, body);
            for (String name; (name = form.nextFile()) != null; ) {
                if (path != null && !written.isEmpty()) {
                    throw Errors.invalid(
                            "With 'path', send one file. For several, give each part its path as 'filename'.");
                }
                written.add(write(files, path == null ? name : path, form));
                exchange.permit().charge().add(written.getLast().toString().length());
            }
        } else {
            written.add(write(files, Strings.nullToEmpty(path), body));
        }
        if (written.isEmpty()) {
            throw Errors.invalid("The form has no part named 'file'.");
        }
        exchange.reply(written);
    }

    private static @Nullable String user(SandboxExchange exchange) {
        return Strings.emptyToNull(exchange.query("username"));
    }

    private static InputStream decoded(SandboxExchange exchange) {
        String encoding = Objects.requireNonNullElse(exchange.header("Content-Encoding"), "identity");
        if (!encoding.matches("(?i)gzip|identity")) {
            throw Errors.invalid("Content-Encoding must be gzip or identity.");
        }
        try {
            return encoding.equalsIgnoreCase("gzip") ? new GZIPInputStream(exchange.body, 64 * 1024) : exchange.body;
        } catch (IOException e) {
            throw Errors.invalid("The body is not gzip, as Content-Encoding says.");
        }
    }

    private static Written write(GuestFiles files, String path, InputStream content) {
        if (path.isEmpty()) {
            throw Errors.invalid("The file has no path. Give the query parameter 'path'.");
        }
        files.write(path, content);
        FileInfo file = files.stat(path);
        return new Written(
                Filesystem.name(file), "file", file.path(), file.attributes().isEmpty() ? null : file.attributes());
    }

    private static Map<String, String> metadata(SandboxExchange exchange) {
        Map<String, String> metadata = new HashMap<>();
        for (HttpField header : exchange.request.getHeaders()) {
            if (header.getLowerCaseName().startsWith(METADATA)) {
                metadata.put(header.getLowerCaseName().substring(METADATA.length()), header.getValue());
            }
        }
        // The limits of ext4, which keeps all of a file's attributes in one block.
        if (metadata.keySet().stream().anyMatch(key -> key.isEmpty() || key.length() > LONGEST_KEY)
                || metadata.entrySet().stream()
                                .mapToInt(pair -> 32
                                        + pair.getKey().length()
                                        + pair.getValue().length())
                                .sum()
                        > LARGEST_METADATA) {
            throw Errors.invalid(
                    "A file's metadata takes keys of 1 to %d characters, and %s in all.",
                    LONGEST_KEY, Sizes.format(LARGEST_METADATA));
        }
        return metadata;
    }
}

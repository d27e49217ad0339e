package dev.glovebox.mcp.own;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Ascii;
import com.google.common.io.Closeables;
import dev.glovebox.api.DiffSpec;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.FileInfo;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.GuestFiles;
import dev.glovebox.api.Principal;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.Sizes;
import dev.glovebox.ledger.budget.Charge;
import dev.glovebox.mcp.protocol.Futures;
import dev.glovebox.mcp.protocol.McpCall;
import dev.glovebox.mcp.protocol.McpJson;
import dev.glovebox.mcp.protocol.Messages;
import dev.glovebox.runtime.Sandbox;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The tools that read, write and compare a sandbox's files. Every path is the guest's. */
record FileTools(Outputs outputs) {
    private static final int MAX_IMAGE = 4 << 20;

    /** Under the minute after which many clients give up on a call. */
    private static final Duration READ_TIME = Duration.ofSeconds(50);

    private static final Map<String, String> IMAGES = Map.of(
            "png", "image/png", "jpg", "image/jpeg", "jpeg", "image/jpeg", "gif", "image/gif", "webp", "image/webp");

    ObjectNode read(Sandbox sandbox, JsonNode args, McpCall call) {
        String path = args.path("path").asString();
        long offset = args.path("offset").asLong(0);
        String encoding = McpJson.string(args, "encoding");
        String imageType = IMAGES.get(Ascii.toLowerCase(path.substring(path.lastIndexOf('.') + 1)));
        if (encoding == null && imageType != null) {
            return image(slice(() -> files(sandbox, args).read(path), MAX_IMAGE + 1, call), imageType);
        }
        byte[] bytes = slice(() -> files(sandbox, args).read(path, offset), Page.SIZE + 1, call);
        Page page = "base64".equals(encoding) ? base64(bytes, offset) : Page.of(bytes, offset, Page.SIZE);
        if (encoding == null && page.text().indexOf('\0') >= 0) {
            return Messages.toolError("This is not a text file. Read it with encoding base64, or use a command.");
        }
        ObjectNode result = Messages.toolText(page.text());
        if (page.more()) {
            result.withArrayProperty("content").add(Messages.text(page.cutNotice()));
        }
        return result;
    }

    /** Reads up to a number of bytes. Closing the stream also ends a read that is given up on. */
    private static byte[] slice(Supplier<InputStream> open, int most, McpCall call) {
        CompletableFuture<InputStream> opened = Futures.start(open);
        try {
            return call.await(
                    opened.thenApplyAsync(file -> readCharged(file, most, call.charge()), Thread::startVirtualThread),
                    READ_TIME);
        } catch (TimeoutException e) {
            throw new GloveboxException(
                    ErrorCode.TIMED_OUT, "The file did not give that part in time. Use a command to read it.", e);
        } finally {
            var _ = opened.thenAccept(Closeables::closeQuietly);
        }
    }

    private static byte[] readCharged(InputStream file, int most, Charge charge) {
        var all = new ByteArrayOutputStream();
        try {
            while (true) {
                byte[] part = file.readNBytes(Math.min(Page.SIZE, most - all.size()));
                if (part.length == 0) {
                    return all.toByteArray();
                }
                // The bytes, and their text in the answer.
                charge.add(4L * part.length);
                all.writeBytes(part);
            }
        } catch (IOException e) {
            throw new GloveboxException(ErrorCode.GUEST_FAILED, "The read failed: " + e.getMessage(), e);
        }
    }

    private static Page base64(byte[] bytes, long offset) {
        int size = Page.SIZE / 4 * 3;

        byte[] shown = Arrays.copyOf(bytes, Math.min(size, bytes.length));
        return new Page(Base64.getEncoder().encodeToString(shown), offset + shown.length, bytes.length > size);
    }

    private static ObjectNode image(byte[] bytes, String type) {
        if (bytes.length > MAX_IMAGE) {
            return Messages.toolError("The image is over %s. Make a smaller copy in the sandbox, and read that."
                    .formatted(Sizes.format(MAX_IMAGE)));
        }
        return Messages.list(
                "content", List.of(Messages.image(type, Base64.getEncoder().encodeToString(bytes))));
    }

    ObjectNode write(Sandbox sandbox, JsonNode args) {
        String path = args.path("path").asString();
        String content = args.path("content").asString();
        byte[] bytes;
        try {
            bytes = "base64".equals(McpJson.string(args, "encoding"))
                    ? Base64.getDecoder().decode(content.replaceAll("\\s", ""))
                    : content.getBytes(UTF_8);
        } catch (IllegalArgumentException e) {
            return Messages.toolError("The content is not base64, so nothing was written: " + e.getMessage());
        }
        files(sandbox, args).write(path, new ByteArrayInputStream(bytes));
        return Messages.toolText("Wrote %d bytes to %s.".formatted(bytes.length, Messages.brief(path)));
    }

    ObjectNode list(Principal caller, Sandbox sandbox, JsonNode args, McpCall call) {
        var output = new OutputBuffer(call.charge());
        files(sandbox, args).list(args.path("path").asString(".")).stream()
                .sorted(Comparator.comparing(FileInfo::path))
                .map(file -> SafeText.line(
                        switch (file.type()) {
                            case DIRECTORY -> file.path() + "/";
                            case LINK -> file.path() + " -> " + file.target();
                            case FILE, OTHER -> "%s (%d bytes)".formatted(file.path(), file.size());
                        }))
                .forEach(line -> output.write((output.total() == 0 ? line : "\n" + line).getBytes(UTF_8)));
        return Messages.toolText(output.total() == 0 ? "The directory is empty." : outputs.show(caller, output));
    }

    ObjectNode diff(Principal caller, Sandbox sandbox, JsonNode args, McpCall call) {
        List<String> paths = new ArrayList<>();
        args.path("paths").forEach(path -> paths.add(path.asString()));
        var spec = new DiffSpec(
                McpJson.string(args, "since"), null, paths, args.path("ignored").asBoolean(false));
        OutputBuffer output = new OutputBuffer(call.charge());
        if (args.path("patch").asBoolean(false)) {
            sandbox.patch(spec, output);
        } else {
            sandbox.eachChange(spec, change -> {
                String line = Ascii.toLowerCase(change.kind().name()) + " " + SafeText.line(change.path()) + "\n";
                output.write(line.getBytes(UTF_8));
            });
        }
        return Messages.toolText(output.total() == 0 ? "No file differs." : outputs.show(caller, output));
    }

    private static GuestFiles files(Sandbox sandbox, JsonNode args) {
        return sandbox.files(McpJson.string(args, "user"));
    }
}

package dev.glovebox.mcp.own;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.glovebox.api.Ids;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import dev.glovebox.mcp.protocol.Messages;
import java.io.ByteArrayInputStream;
import java.time.Duration;

/** Cuts long output for a model, and keeps it for a while so that the model can read on. */
final class Outputs {
    private record Key(String owner, String id) {}

    private final Cache<Key, byte[]> kept = CacheBuilder.newBuilder()
            .concurrencyLevel(1)
            .maximumWeight(64 * Sizes.MIB)
            .<Key, byte[]>weigher((key, bytes) -> bytes.length)
            .expireAfterAccess(Duration.ofHours(1))
            .build();

    String show(Principal caller, String text) {
        OutputBuffer output = new OutputBuffer();
        output.write(text.getBytes(UTF_8));
        return show(caller, output);
    }

    /** Returns a short output whole. Of a long one it returns the start, the end and how to read the middle. */
    String show(Principal caller, OutputBuffer output) {
        byte[] start = output.start();
        if (output.total() <= Page.SIZE) {
            return new String(start, UTF_8);
        }
        String id = Ids.next();
        kept.put(new Key(caller.id(), id), start);
        Page first = Page.read(new ByteArrayInputStream(start), 0, Page.SIZE / 2);
        String lost = output.total() > start.length
                ? " Only the first %s are kept: for more, send the output to a file."
                        .formatted(Sizes.format(start.length))
                : "";
        return "%s\n[Cut: the output has %d bytes. Read on with output_read, output \"%s\", offset %d.%s Its end follows.]\n%s"
                .formatted(first.text(), output.total(), id, first.next(), lost, output.tail());
    }

    String read(Principal caller, String id, long offset) {
        byte[] bytes = kept.getIfPresent(new Key(caller.id(), id));
        if (bytes == null) {
            throw Errors.notFound(
                    "No output '%s' is kept. Run the command again with its output sent to a file, and read that."
                            .formatted(Messages.brief(id)));
        }
        Page page = Page.read(new ByteArrayInputStream(bytes), offset, Page.SIZE);
        return page.more() ? page.text() + "\n" + page.cutNotice() : page.text();
    }
}

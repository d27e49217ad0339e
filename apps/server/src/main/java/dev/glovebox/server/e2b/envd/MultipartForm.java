package dev.glovebox.server.e2b.envd;

import dev.glovebox.api.support.BlockInput;
import dev.glovebox.api.support.Errors;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.Queue;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.eclipse.jetty.http.MultiPart;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.util.BufferUtil;
import org.jspecify.annotations.Nullable;

/** A multipart form, parsed as it arrives. Reading this stream gives the content of the current file. */
final class MultipartForm extends BlockInput {
    private static final int MOST_PARTS = 10_000;
    private static final Pattern IS_FILE = Pattern.compile("(?i);\\s*name=(?:\"file\"|file\\s*(?:;|$))");
    private static final Pattern FILENAME = Pattern.compile("(?i);\\s*filename=(?:\"([^\"]*)\"|([^;]*))");

    private sealed interface Piece {}

    private record Head(String disposition) implements Piece {}

    private record Bytes(ByteBuffer bytes) implements Piece {}

    private enum End implements Piece {
        PART,
        FORM,
        BROKEN
    }

    private final InputStream body;
    private final MultiPart.Parser parser;
    private final Queue<Piece> pieces = new ArrayDeque<>();

    MultipartForm(String contentType, InputStream body) {
        String boundary = MultiPart.extractBoundary(contentType);
        if (boundary == null || boundary.isEmpty()) {
            throw Errors.invalid("The form's Content-Type names no boundary.");
        }
        this.body = body;
        parser = new MultiPart.Parser(boundary, new Collector());
        parser.setMaxParts(MOST_PARTS);
        parser.setPartHeadersMaxLength(16 * 1024);
    }

    /** Moves on to the next part named "file", and gives its whole file name. Null at the end. */
    @Nullable
    String nextFile() throws IOException {
        for (; peek() != End.FORM; pieces.remove()) {
            if (peek() instanceof Head(String disposition)
                    && IS_FILE.matcher(disposition).find()) {
                pieces.remove();
                Matcher name = FILENAME.matcher(disposition);
                return !name.find()
                        ? ""
                        : Objects.requireNonNullElse(name.group(1), name.group(2))
                                .replace("\\\\", "\\") // Python's client doubles a backslash, and escapes a tab.
                                .replace("%09", "\t")
                                .replace("%22", "\"")
                                .replace("%0A", "\n")
                                .replace("%0D", "\r");
            }
        }
        return null;
    }

    @Override
    protected int readSome(byte[] into, int offset, int length) throws IOException {
        if (!(peek() instanceof Bytes(ByteBuffer bytes))) {
            return -1;
        }
        int count = Math.min(length, bytes.remaining());
        bytes.get(into, offset, count);
        if (!bytes.hasRemaining()) {
            pieces.remove();
        }
        return count;
    }

    private Piece peek() throws IOException {
        while (pieces.isEmpty()) {
            byte[] chunk = body.readNBytes(64 * 1024);
            parser.parse(Content.Chunk.from(ByteBuffer.wrap(chunk), chunk.length == 0));
            if (chunk.length == 0) {
                pieces.add(End.BROKEN); // A complete form ends before this piece is reached.
            }
        }
        if (pieces.element() == End.BROKEN) {
            throw Errors.invalid("The form is cut short, is not valid, or has more than %d parts.", MOST_PARTS);
        }
        return pieces.element();
    }

    private final class Collector implements MultiPart.Parser.Listener {
        private String disposition = "";

        @Override
        public void onPartHeader(String name, String value) {
            if (name.equalsIgnoreCase("Content-Disposition")) {
                disposition = value;
            }
        }

        @Override
        public void onPartHeaders() {
            pieces.add(new Head(disposition));
            disposition = "";
        }

        @Override
        public void onPartContent(Content.Chunk chunk) {
            if (chunk.hasRemaining()) {
                pieces.add(new Bytes(ByteBuffer.wrap(BufferUtil.toArray(chunk.getByteBuffer()))));
            }
        }

        @Override
        public void onPartEnd() {
            pieces.add(End.PART);
        }

        @Override
        public void onComplete() {
            pieces.add(End.FORM);
        }

        @Override
        public void onFailure(Throwable cause) {
            pieces.add(End.BROKEN);
        }
    }
}

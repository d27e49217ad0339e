package dev.glovebox.policy.request;

import com.google.common.io.ByteStreams;
import dev.glovebox.policy.error.InputErrors;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.zip.Inflater;
import java.util.zip.InflaterInputStream;

/** The commands at the start of a push's body, which say what it does to each ref, and its options for the server. */
public record GitPush(List<Update> updates, List<String> options) {
    /** Room for some thousands of refs. The pack that follows is not read. */
    public static final int LARGEST = 1 << 20;

    private static final int MOST_SHOWN = 50;
    private static final int GZIP_HEADER = 10;
    private static final String OBJECT = "(?:[0-9a-f]{64}|[0-9a-f]{40})";
    private static final Pattern SHALLOW = Pattern.compile("shallow " + OBJECT + "\n?");
    private static final Pattern COMMAND = Pattern.compile(
            "(%s) (%1$s) (refs/[^\\x00-\\x20\\x7f~^:?*\\[\\\\]+)(\\x00[^\\x00]*|\n|)".formatted(OBJECT));

    public record Update(String from, String to, String ref) {
        @Override
        public String toString() {
            String name = InputErrors.shown(ref.replaceFirst("^refs/heads/", ""));
            if (to.matches("0+")) {
                return name + " (delete)";
            }
            return "%s (%s%s)"
                    .formatted(name, from.matches("0+") ? "new, " : from.substring(0, 8) + "..", to.substring(0, 8));
        }
    }

    /** Empty unless the body starts with a whole list of plain commands. Git's probe before a large push has none. */
    public static Optional<GitPush> parse(Request request) {
        Request.Body body = request.body();
        if (body == null) {
            return Optional.empty();
        }
        List<String> encodings = request.header("content-encoding");
        InputStream sent = new ByteArrayInputStream(body.bytes());
        try (var inflater = new Inflater(true)) {
            if (encodings.isEmpty()) {
                return read(sent, body.complete());
            }
            // JGit packs small pushes. Servers differ on what follows gzip's first member, so only that one is read.
            String header = HexFormat.of().formatHex(sent.readNBytes(GZIP_HEADER));
            return encodings.equals(List.of("gzip")) && header.startsWith("1f8b0800")
                    ? read(ByteStreams.limit(new InflaterInputStream(sent, inflater), LARGEST), body.complete())
                    : Optional.empty();
        } catch (IOException e) {
            return Optional.empty();
        }
    }

    private static Optional<GitPush> read(InputStream body, boolean complete) throws IOException {
        List<Update> updates = new ArrayList<>();
        boolean hasOptions = false;
        for (String line : linesUpToFlush(body)) {
            Matcher command = COMMAND.matcher(line);
            if (command.matches()
                    && !command.group(3).contains("..")
                    && !command.group(3).contains("//")) {
                updates.add(new Update(command.group(1), command.group(2), command.group(3)));
                hasOptions |= command.group(4).contains("push-options");
            } else if (!SHALLOW.matcher(line).matches()) {
                return Optional.empty();
            }
        }
        if (updates.isEmpty() && (!complete || body.read() >= 0)) {
            return Optional.empty();
        }
        return Optional.of(new GitPush(updates, hasOptions ? linesUpToFlush(body) : List.of()));
    }

    private static List<String> linesUpToFlush(InputStream body) throws IOException {
        List<String> lines = new ArrayList<>();
        for (String digits = next(body, 4); !digits.equals("0000"); digits = next(body, 4)) {
            int length = digits.chars().allMatch(HexFormat::isHexDigit) ? HexFormat.fromHexDigits(digits) : 0;
            if (length < 4) {
                throw new IOException("not a pkt-line");
            }
            lines.add(next(body, length - 4));
        }
        return lines;
    }

    private static String next(InputStream body, int length) throws IOException {
        byte[] bytes = new byte[length];
        ByteStreams.readFully(body, bytes);
        return new String(bytes, StandardCharsets.UTF_8);
    }

    /** For a person. Refs are shown in the order given, so put those that matter first. */
    public String describe(List<Update> inOrder) {
        String refs = listed(inOrder.stream().map(Update::toString).toList(), "refs");
        List<String> quoted = options.stream()
                .map(option -> "'" + InputErrors.shown(option.strip()) + "'")
                .toList();
        return "a push to " + refs + (options.isEmpty() ? "" : " with the options " + listed(quoted, "options"));
    }

    private static String listed(List<String> items, String kind) {
        return items.stream().limit(MOST_SHOWN).collect(Collectors.joining(", "))
                + (items.size() > MOST_SHOWN ? " and " + (items.size() - MOST_SHOWN) + " more " + kind : "");
    }
}

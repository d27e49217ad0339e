package dev.glovebox.api.support;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;

/**
 * What git knows about a folder on the host, and a copy of that folder does not show. {@code --copy} stores it in the
 * sandbox, where it follows forks and snapshots, and a patch reads it. Each string has one char for each byte.
 *
 * @param folder the copy's path in the guest
 * @param prefix the folder's path in its repository, which is empty or ends with a slash
 * @param rules the weakest first
 * @param tracked paths from the folder that git tracks although a rule matches them
 */
public record CopyOrigin(String folder, String prefix, List<Rules> rules, List<String> tracked) {
    public static final String PATH = "/.glovebox-copy";
    public static final int LARGEST = 16 << 20;

    private static final String FORMAT = "1";
    private static final int MOST_FIELDS = 500_000;

    /**
     * The text of an ignore file that is not in the copy.
     *
     * @param below the path from the copy's top to the folder that it applies to
     * @param prefix the path from the ignore file to that folder, which is empty or ends with a slash
     */
    public record Rules(String below, String prefix, String text) {}

    public byte[] encode() {
        List<String> fields = new ArrayList<>(List.of(FORMAT, folder, prefix));
        for (Rules each : rules) {
            // Git reads a line only up to a NUL.
            fields.addAll(List.of("rules", each.below, each.prefix, each.text.replaceAll("\0[^\n]*", "")));
        }
        tracked.forEach(path -> fields.addAll(List.of("tracked", path)));
        return String.join("\0", fields).getBytes(ISO_8859_1);
    }

    /** Throws an IllegalArgumentException if the text is malformed or in another format. */
    public static CopyOrigin decode(String raw) {
        List<String> all = List.of(raw.split("\0", MOST_FIELDS + 1));
        if (raw.length() > LARGEST || all.size() > MOST_FIELDS) {
            throw new IllegalArgumentException("it is too large");
        }
        Iterator<String> fields = all.iterator();
        try {
            require(fields.next().equals(FORMAT));
            var origin = new CopyOrigin(fields.next(), fields.next(), new ArrayList<>(), new ArrayList<>());
            require(origin.prefix.length() < 4096 && origin.folder.length() < 4096);
            String top = "/" + origin.prefix;
            require(top.endsWith("/") && !top.contains("//") && !top.contains("/./") && !top.contains("/../"));
            while (fields.hasNext()) {
                if (fields.next().equals("rules")) {
                    origin.rules.add(new Rules(fields.next(), fields.next(), fields.next()));
                } else {
                    origin.tracked.add(fields.next());
                }
            }
            return origin;
        } catch (NoSuchElementException e) {
            throw new IllegalArgumentException("it is cut short", e);
        }
    }

    private static void require(boolean holds) {
        if (!holds) {
            throw new IllegalArgumentException("it is damaged, or from a later release");
        }
    }
}

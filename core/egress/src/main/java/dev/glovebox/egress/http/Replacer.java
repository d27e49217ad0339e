package dev.glovebox.egress.http;

import dev.glovebox.api.support.BlockOutput;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;

/** Replaces byte sequences in a stream, also where they are split between writes. */
public final class Replacer extends BlockOutput {
    /** One replacement, in ISO-8859-1, so that each character is one byte. */
    public record Swap(String from, String to) {}

    private final OutputStream out;
    private final List<Swap> swaps;
    private String held = "";
    private boolean replaced;

    public Replacer(OutputStream out, List<Swap> swaps) {
        this.out = out;
        this.swaps = swaps;
    }

    public static String apply(List<Swap> swaps, String text) {
        String result = text;
        for (Swap swap : swaps) {
            result = result.replace(swap.from(), swap.to());
        }
        return result;
    }

    /** Holds back only an ending that could start a match, so that an event stream is not delayed. */
    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        String given = held.concat(new String(bytes, offset, length, StandardCharsets.ISO_8859_1));
        String text = apply(swaps, given);
        replaced |= !text.equals(given);
        int end = text.length();
        for (Swap swap : swaps) {
            for (int start = Math.max(0, text.length() - swap.from().length() + 1); start < end; start++) {
                if (text.regionMatches(start, swap.from(), 0, text.length() - start)) {
                    end = start;
                    break;
                }
            }
        }
        held = text.substring(end);
        out.write(HttpWriter.ascii(text), 0, end);
        out.flush();
    }

    public boolean hasReplaced() {
        return replaced;
    }

    @Override
    public void close() throws IOException {
        out.write(HttpWriter.ascii(held));
        out.close();
    }
}

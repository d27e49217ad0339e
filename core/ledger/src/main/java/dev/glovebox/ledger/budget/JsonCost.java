package dev.glovebox.ledger.budget;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;

/** Charges for a JSON text what it takes of the heap once it is parsed and used, which is far more than its length. */
public final class JsonCost {
    /** The text itself, its strings, and one copy of them on the way to a guest. */
    private static final int PER_BYTE = 3;

    /** A node of a tree, with its place in a list or a map. */
    private static final int PER_TOKEN = 48;

    private static final int CHUNK = 16 * 1024;

    private final Charge charge;
    private boolean inString;
    private boolean escaped;

    /** For one text, which may come in parts. */
    public JsonCost(Charge charge) {
        this.charge = charge;
    }

    /** Reads to the end, or up to a number of bytes. Only what has arrived is charged and allocated. */
    public static byte[] read(InputStream in, int most, Charge charge) throws IOException {
        var cost = new JsonCost(charge);
        var text = new ByteArrayOutputStream();
        byte[] chunk = new byte[Math.min(most, CHUNK)];
        for (int count; text.size() < most && (count = in.read(chunk, 0, Math.min(CHUNK, most - text.size()))) >= 0; ) {
            charge.takeTurn();
            cost.add(chunk, 0, count);
            text.write(chunk, 0, count);
        }
        return text.toByteArray();
    }

    /** Charges for the next part of the text, or throws as {@link Charge#add} does. */
    public void add(byte[] bytes, int offset, int length) {
        long tokens = 0;
        for (int i = offset; i < offset + length; i++) {
            byte next = bytes[i];
            if (escaped) {
                escaped = false;
            } else if (next == '"') {
                inString = !inString;
            } else if (inString) {
                escaped = next == '\\';
            } else if (next == ',' || next == ':' || next == '[' || next == '{') {
                tokens++;
            }
        }
        charge.add((long) PER_BYTE * length + PER_TOKEN * tokens);
    }
}

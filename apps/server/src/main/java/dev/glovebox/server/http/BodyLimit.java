package dev.glovebox.server.http;

import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import dev.glovebox.ledger.budget.JsonCost;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;

/**
 * The most that a JSON message may hold.
 *
 * @param refusal the error's text for a larger message, with {@code %s} for the limit
 */
public record BodyLimit(int bytes, String refusal) {
    /** A body shorter than this is covered by its request's fixed heap. */
    private static final int COVERED = 1024;

    /** Reads a whole body. An empty body reads as an empty object. */
    public byte[] readJson(InputStream body, Permit permit) throws IOException {
        byte[] json = body.readNBytes(COVERED);
        if (json.length == COVERED) {
            json = JsonCost.read(
                    new SequenceInputStream(new ByteArrayInputStream(json), body), bytes + 1, permit.charge());
        }
        permit.requireRights(); // A caller may have taken its time.
        check(json.length);
        return json.length == 0 ? new byte[] {'{', '}'} : json;
    }

    public void check(long size) {
        if (size > bytes) {
            throw Errors.tooLarge(refusal.formatted(Sizes.format(bytes)));
        }
    }
}

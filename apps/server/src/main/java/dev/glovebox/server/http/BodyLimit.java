package dev.glovebox.server.http;

import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import dev.glovebox.ledger.budget.JsonCost;
import java.io.IOException;
import java.io.InputStream;

/**
 * The most that a JSON message may hold.
 *
 * @param refusal the error's text for a larger message, with {@code %s} for the limit
 */
public record BodyLimit(int bytes, String refusal) {
    /** Reads a whole body. An empty body reads as an empty object. */
    public byte[] readJson(InputStream body, Permit permit) throws IOException {
        byte[] json = JsonCost.read(body, bytes + 1, permit.charge());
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

package dev.glovebox.ledger.storage;

import com.google.common.hash.HashFunction;
import com.google.common.hash.Hasher;
import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;

/** Hashes lists of text so that no two lists read the same. */
public final class Digests {
    private Digests() {}

    /** Each value is its length in UTF-8 as four little-endian bytes, -1 for null, and then those bytes. */
    public static String of(HashFunction function, @Nullable Object... values) {
        Hasher hasher = function.newHasher();
        for (Object value : values) {
            byte[] bytes = value == null ? new byte[0] : value.toString().getBytes(StandardCharsets.UTF_8);
            hasher.putInt(value == null ? -1 : bytes.length).putBytes(bytes);
        }
        return hasher.hash().toString();
    }
}

package dev.glovebox.runtime.internal.image;

import com.google.common.hash.HashCode;
import com.google.common.hash.HashFunction;
import com.google.common.hash.Hashing;
import java.util.regex.Pattern;

/** A digest of a kind that can be checked. It is safe in a path or a URL. */
record Digest(String text) {
    private static final Pattern FORM = Pattern.compile("sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}");

    Digest {
        if (!FORM.matcher(text).matches()) {
            throw Documents.invalid("'%s' is not a sha256 or sha512 digest".formatted(text));
        }
    }

    static Digest of(byte[] bytes) {
        return new Digest("sha256:" + Hashing.sha256().hashBytes(bytes));
    }

    HashFunction function() {
        return text.startsWith("sha256") ? Hashing.sha256() : Hashing.sha512();
    }

    void require(HashCode found, String what) {
        if (!text.endsWith(":" + found)) {
            throw Documents.invalid("%s should have the digest %s, but has %s".formatted(what, text, found));
        }
    }

    byte[] checked(byte[] bytes, String what) {
        require(function().hashBytes(bytes), what);
        return bytes;
    }
}

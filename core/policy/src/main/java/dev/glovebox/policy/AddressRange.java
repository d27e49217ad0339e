package dev.glovebox.policy;

import com.google.common.net.InetAddresses;
import dev.glovebox.policy.error.InputErrors;
import java.math.BigInteger;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The addresses that are {@code bytes} long and equal the prefix once their last {@code free} bits are dropped. */
record AddressRange(String text, int bytes, int free, BigInteger prefix) {
    private static final Pattern FORM = Pattern.compile("([0-9A-Fa-f:.]+)(?:/(\\d{1,3}))?");

    /** Whether the text is meant as an address or a range, and not as a name. */
    static boolean isMeant(String text) {
        return text.contains("/") || InetAddresses.isInetAddress(text);
    }

    static AddressRange parse(String text) {
        Matcher form = FORM.matcher(text);
        if (form.matches() && InetAddresses.isInetAddress(form.group(1))) {
            byte[] base = InetAddresses.forString(form.group(1)).getAddress();
            int free = form.group(2) == null ? 0 : 8 * base.length - Integer.parseInt(form.group(2));
            if (free >= 0) {
                return new AddressRange(text, base.length, free, new BigInteger(1, base).shiftRight(free));
            }
        }
        throw InputErrors.invalid(text, "is not an address or a range. Write one such as 192.0.2.1 or 192.0.2.0/24.");
    }

    boolean contains(byte[] address) {
        return address.length == bytes
                && new BigInteger(1, address).shiftRight(free).equals(prefix);
    }

    @Override
    public String toString() {
        return text;
    }
}

package dev.glovebox.api;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Sizes as people type them. Every unit is a power of 1024, as under Docker: 512m, 512MB and 512MiB are equal. */
public final class Sizes {
    public static final long MIB = 1L << 20;
    public static final long GIB = 1L << 30;

    private static final String UNITS = "KMGT";
    private static final Pattern SIZE = Pattern.compile("(\\d{1,15}(?:\\.\\d{1,9})?) ?(?:([KMGT])(?:I?B?)|B)?");

    private Sizes() {}

    /** Reads a size in bytes. It must be more than zero. */
    public static long parse(String text) {
        Matcher size = SIZE.matcher(text.strip().toUpperCase(Locale.ROOT));
        if (size.matches()) {
            int power = size.group(2) == null ? 0 : UNITS.indexOf(size.group(2)) + 1;
            var bytes = new BigDecimal(size.group(1))
                    .multiply(BigDecimal.valueOf(1L << (10 * power)))
                    .toBigInteger();
            if (bytes.signum() > 0 && bytes.bitLength() < Long.SIZE - 1) {
                return bytes.longValue();
            }
        }
        throw new GloveboxException(
                ErrorCode.INVALID_ARGUMENT,
                "'%s' is not a size. Write a number above zero and a unit, such as 512m, 512MB or 1.5GiB."
                        .formatted(SafeText.line(text)));
    }

    /** Writes a size for people, to one decimal place. */
    public static String format(long bytes) {
        int power = Math.min(UNITS.length(), (63 - Long.numberOfLeadingZeros(Math.max(bytes, 1))) / 10);
        BigDecimal number = BigDecimal.valueOf(bytes)
                .divide(BigDecimal.valueOf(1L << (10 * power)), 1, RoundingMode.HALF_UP)
                .stripTrailingZeros();
        return number.toPlainString() + (power == 0 ? "B" : UNITS.charAt(power - 1) + "iB");
    }
}

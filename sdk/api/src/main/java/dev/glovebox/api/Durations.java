package dev.glovebox.api;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Durations as people type them: 90s, 1h30m, 1.5h, 7d, 250ms. A bare number is seconds. */
public final class Durations {
    private static final Duration LONGEST = Duration.ofDays(3650);
    private static final Pattern PART = Pattern.compile("\\G ?(\\d{1,12}(?:\\.\\d{1,9})?) ?([a-z]*)");

    private Durations() {}

    /** Reads a duration. It must be more than zero, and ten years at most. */
    public static Duration parse(String text) {
        String typed = text.strip().toLowerCase(Locale.ROOT);
        Matcher part = PART.matcher(typed);
        BigDecimal millis = BigDecimal.ZERO;
        int end = 0;
        while (part.find()) {
            long unit = part.group(2).isEmpty() && part.group().length() < typed.length() ? 0 : millisIn(part.group(2));
            if (unit == 0) {
                break;
            }
            millis = millis.add(new BigDecimal(part.group(1)).multiply(BigDecimal.valueOf(unit)));
            end = part.end();
        }
        if (end < typed.length()
                || millis.compareTo(BigDecimal.ONE) < 0
                || millis.compareTo(BigDecimal.valueOf(LONGEST.toMillis())) > 0) {
            throw new GloveboxException(
                    ErrorCode.INVALID_ARGUMENT,
                    "'%s' is not a duration between 1ms and 10 years. Write one such as 90s, 10m or 1h30m."
                            .formatted(SafeText.line(text)));
        }
        return Duration.ofMillis(millis.longValue());
    }

    /** Writes a duration as {@link #parse} reads it, to the millisecond. */
    public static String format(Duration duration) {
        StringBuilder text = new StringBuilder();
        long rest = duration.toMillis();
        for (String unit : List.of("d", "h", "m", "s", "ms")) {
            if (rest >= millisIn(unit)) {
                text.append(rest / millisIn(unit)).append(unit);
                rest %= millisIn(unit);
            }
        }
        return text.isEmpty() ? "0s" : text.toString();
    }

    /** Zero for a word that is no unit. */
    private static long millisIn(String unit) {
        return switch (unit) {
            case "ms" -> 1;
            case "", "s", "sec", "secs", "second", "seconds" -> 1_000;
            case "m", "min", "mins", "minute", "minutes" -> 60_000;
            case "h", "hr", "hrs", "hour", "hours" -> 3_600_000;
            case "d", "day", "days" -> 86_400_000;
            case "w", "week", "weeks" -> 604_800_000;
            default -> 0;
        };
    }
}

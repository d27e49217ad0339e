package dev.glovebox.cli.commands.rights;

import dev.glovebox.api.Durations;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import java.time.Clock;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.Locale;
import java.util.regex.Pattern;

/** Points in time as people type them. */
final class Times {
    private static final Pattern DATE = Pattern.compile("\\d{4}-\\d\\d-\\d\\d");

    private Times() {}

    /** Reads a duration as that long ago, or an ISO 8601 date or time. One with no offset is in the clock's zone. */
    static Instant parse(String typed, Clock clock) {
        String text = typed.strip().toUpperCase(Locale.ROOT);
        try {
            if (DATE.matcher(text).matches()) {
                return LocalDate.parse(text).atStartOfDay(clock.getZone()).toInstant();
            } else if (DATE.matcher(text).lookingAt()) {
                var time = DateTimeFormatter.ISO_DATE_TIME.parseBest(
                        text.replaceFirst(" ", "T").replace(" ", ""), OffsetDateTime::from, LocalDateTime::from);
                return time instanceof LocalDateTime local
                        ? local.atZone(clock.getZone()).toInstant()
                        : Instant.from(time);
            } else if (!text.matches("[\\d.]+")) {
                return clock.instant().minus(Durations.parse(text.replaceFirst(" AGO$", "")));
            }
        } catch (DateTimeParseException | GloveboxException _) {
            // It is refused below.
        }
        throw Errors.invalid(
                "'%s' is not a time. Write how long ago, such as 8h, or 2030-01-31, or 2030-01-31T08:00.",
                SafeText.line(typed));
    }
}

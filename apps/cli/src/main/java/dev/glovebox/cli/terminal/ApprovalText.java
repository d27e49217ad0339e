package dev.glovebox.cli.terminal;

import dev.glovebox.api.Approval;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.Sizes;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Formats an approval for the user. The guest's text is escaped, and cannot start a line of its own. */
public final class ApprovalText {
    private static final int MOST_LINES = 20;
    private static final int WIDEST = 400;

    private ApprovalText() {}

    public static String request(Approval approval) {
        return SafeText.line(approval.method() + " " + approval.url());
    }

    /** What matters most comes last, where a long body cannot push it off the screen. */
    public static String describe(Approval approval, boolean whole) {
        List<String> lines = new ArrayList<>();
        List<String> content = new ArrayList<>(approval.headers());
        boolean binary = approval.body().indexOf('\0') >= 0;
        if (!binary && approval.bodySize() > 0) {
            content.add("");
            content.addAll(approval.body().lines().toList());
        }
        // U+FFFD takes three bytes but may stand for one. Counted as three, it could hide that there is more.
        int shownBytes = approval.body().replace('\ufffd', '?').getBytes(StandardCharsets.UTF_8).length;
        boolean cut = binary || shownBytes < approval.bodySize();
        for (String line : content) {
            String shown = SafeText.line(line);
            cut |= !whole && (lines.size() >= MOST_LINES || shown.length() > WIDEST);
            if (whole || lines.size() < MOST_LINES) {
                lines.add("  | " + (whole ? shown : Output.shorten(shown, WIDEST)));
            }
        }
        lines.add("Approval:  %s (%s)"
                .formatted(approval.id(), approval.state().name().toLowerCase(Locale.ROOT)));
        lines.add("From:      " + (approval.sandbox() == null ? "" : "sandbox " + approval.sandbox() + ", ") + "key "
                + approval.key());
        lines.add("Request:   " + (whole ? request(approval) : Output.shorten(request(approval), WIDEST)));
        if (!approval.summary().isEmpty() && !approval.summary().startsWith(approval.method() + " ")) {
            String summary = SafeText.line(approval.summary());
            cut |= !whole && summary.length() > WIDEST;
            lines.add("That is:   " + (whole ? summary : Output.shorten(summary, WIDEST)));
        }
        lines.add("Body:      " + Sizes.format(approval.bodySize()));
        lines.add("Held by:   " + SafeText.line(approval.rule()));
        if (cut || (!whole && request(approval).length() > WIDEST)) {
            lines.add("Not all is shown. See `glovebox approvals %s`, and add --body for the whole body."
                    .formatted(approval.id()));
        }
        return String.join("\n", lines);
    }
}

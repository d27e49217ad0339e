package dev.glovebox.cli.commands.rights;

import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.Sizes;
import dev.glovebox.cli.terminal.Table;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.UnaryOperator;

/** Audit records as lines for a person. An end whose start is among them goes on the line of that start. */
final class AuditLines {
    /** For each kind of end, the detail that has the number of its start. */
    private static final Map<String, String> LINKS = Map.of(
            "command.end",
            "start",
            "code.end",
            "start",
            "egress.end",
            "request",
            "mcp.result",
            "call",
            "ssh.close",
            "start");

    private AuditLines() {}

    static List<String> of(List<AuditRecord> records) {
        Map<String, List<AuditRecord>> lines = new LinkedHashMap<>();
        for (AuditRecord record : records) {
            String link = LINKS.get(record.action());
            String start = link == null ? null : record.details().get(link);
            lines.computeIfAbsent(
                            lines.containsKey(start) ? start : String.valueOf(record.seq()), _ -> new ArrayList<>())
                    .add(record);
        }
        return lines.values().stream().map(AuditLines::line).toList();
    }

    private static String line(List<AuditRecord> startAndEnd) {
        AuditRecord record = startAndEnd.getFirst();
        List<String> notes =
                startAndEnd.stream().flatMap(each -> notes(each).stream()).toList();
        String approver = record.approver() == null ? "" : " (decided by " + record.approver() + ")";
        return SafeText.line("%s  %-16s  %-10s  %-10s  %-16s  %-5s  %s"
                .formatted(
                        Table.show(record.time()),
                        Objects.requireNonNullElse(record.sandbox(), "-"),
                        record.details().getOrDefault("sandboxName", "-"),
                        Objects.requireNonNullElse(record.key(), "-"),
                        record.action() + approver,
                        Objects.toString(record.verdict(), "-"),
                        record.subject() + (notes.isEmpty() ? "" : "  # " + String.join(", ", notes)))
                .stripTrailing());
    }

    /** The host's own facts come before any text that a guest may have chosen. */
    private static List<String> notes(AuditRecord record) {
        Map<String, UnaryOperator<String>> shown = new LinkedHashMap<>();
        shown.put("outcome", text -> text);
        shown.put("exit", code -> "exit " + code);
        shown.put("status", status -> "status " + status);
        shown.put("sent", bytes -> Sizes.format(Long.parseLong(bytes)) + " sent");
        shown.put("received", bytes -> Sizes.format(Long.parseLong(bytes)) + " received");
        shown.put("millis", millis -> duration(Long.parseLong(millis)));
        shown.put("ssh", _ -> "over SSH");
        shown.put("parent", id -> "a copy of " + record.details().getOrDefault("parentName", id));
        shown.put("snapshotName", name -> "snapshot " + name);
        shown.put("arguments", text -> "arguments " + text);
        List.of("reason", "cause", "failure").forEach(detail -> shown.put(detail, text -> text));
        List<String> notes = new ArrayList<>();
        shown.forEach((detail, show) -> {
            String value = record.details().get(detail);
            try {
                if (value != null && !(detail.equals("reason") && value.equals("exited"))) {
                    notes.add(show.apply(value));
                }
            } catch (NumberFormatException edited) {
                notes.add(detail + " " + value);
            }
        });
        return notes;
    }

    private static String duration(long millis) {
        if (millis < 60_000) {
            return millis < 1000 ? millis + " ms" : String.format(Locale.ROOT, "%.1f s", millis / 1000.0);
        }
        long minutes = millis / 60_000;
        return minutes < 60
                ? minutes + " min " + millis / 1000 % 60 + " s"
                : minutes / 60 + " h " + minutes % 60 + " min";
    }
}

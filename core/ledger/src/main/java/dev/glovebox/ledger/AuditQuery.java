package dev.glovebox.ledger;

import dev.glovebox.api.AuditFilter;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jdbi.v3.core.Handle;

/** The SQL for a filter. It names its index, since SQLite's own choice may scan or sort the whole trail. */
final class AuditQuery {
    /** So few records are quicker to scan than a span of time is to look up. */
    private static final int FEW = 10_000;

    private AuditQuery() {}

    /** Up to a limit of rows strictly between two numbers, from the low end or from the high one. */
    static List<AuditRow> run(
            Handle handle, AuditFilter filter, long above, long below, boolean newestFirst, int limit) {
        long since = filter.since() == null ? Long.MIN_VALUE : filter.since().toEpochMilli();
        long until = filter.until() == null ? Long.MAX_VALUE : filter.until().toEpochMilli();
        List<Long> bounds = List.of(above, below);
        if ((filter.since() != null || filter.until() != null) && below - above > FEW) {
            // Within a wide span the nearest records fill the page, and looking up its ends would cost far more.
            List<AuditRow> nearest = newestFirst
                    ? run(handle, filter, below - FEW, below, true, limit)
                    : run(handle, filter, above, above + FEW, false, limit);
            if (nearest.size() == limit) {
                return nearest;
            }
            // The clock may have been set back, so the ends are not simply the records nearest to the two times.
            bounds = handle.select(
                            "SELECT min(seq), max(seq) FROM audit INDEXED BY audit_by_time WHERE time >= ? AND time < ?",
                            since,
                            until)
                    .map((row, _) -> List.of(Math.max(above, row.getLong(1) - 1), Math.min(below, row.getLong(2) + 1)))
                    .one();
        }
        StringBuilder where = new StringBuilder("seq > ? AND seq < ? AND time >= ? AND time < ?");
        List<Object> arguments = new ArrayList<>(List.of(bounds.getFirst(), bounds.getLast(), since, until));
        Map<String, Optional<?>> columns = new LinkedHashMap<>();
        columns.put("sandbox", Optional.ofNullable(filter.sandbox()));
        columns.put("verdict", Optional.ofNullable(filter.verdict()));
        columns.put("key", Optional.ofNullable(filter.key()));
        columns.values().removeIf(Optional::isEmpty);
        columns.forEach((column, value) -> {
            where.append(" AND ").append(column).append(" = ?");
            arguments.add(value.orElseThrow().toString());
        });
        if (filter.action() != null) {
            where.append(" AND instr(action || '.', ?) = 1");
            arguments.add(filter.action() + ".");
        }
        String index = columns.keySet().stream()
                .findFirst()
                .map(column -> "INDEXED BY audit_by_" + column)
                .orElse("NOT INDEXED");
        arguments.add(limit);
        String sql = "SELECT * FROM audit %s WHERE %s ORDER BY seq %s LIMIT ?"
                .formatted(index, where, newestFirst ? "DESC" : "ASC");
        return handle.select(sql, arguments.toArray())
                .map((row, _) -> AuditRow.read(row))
                .list();
    }
}

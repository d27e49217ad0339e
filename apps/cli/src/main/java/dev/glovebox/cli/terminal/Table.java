package dev.glovebox.cli.terminal;

import dev.glovebox.api.SafeText;
import dev.glovebox.client.wire.Json;
import java.io.IOException;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Prints aligned columns. Control characters in every cell are escaped. */
public final class Table {
    private static final int GAP = 3;

    private final List<List<String>> rows = new ArrayList<>();

    public Table(String... headings) {
        if (headings.length > 0) {
            rows.add(List.of(headings));
        }
    }

    public Table row(@Nullable Object... cells) {
        rows.add(cells(cells));
        return this;
    }

    public static List<String> cells(@Nullable Object... values) {
        return Arrays.stream(values).map(Table::show).toList();
    }

    /** Prints a row for each item, or with {@code json} the items themselves. */
    public <T> void list(List<T> items, boolean json, Function<T, List<String>> cells) throws IOException {
        if (json) {
            Output.json(items);
        } else {
            for (T item : items) {
                rows.add(cells.apply(item));
            }
            print();
        }
    }

    public void print() throws IOException {
        Map<Integer, Integer> widths = new HashMap<>();
        for (List<String> row : rows) {
            for (int i = 0; i < row.size(); i++) {
                widths.merge(i, row.get(i).length(), Math::max);
            }
        }
        var text = new StringBuilder();
        for (List<String> row : rows) {
            for (int i = 0; i < row.size() - 1; i++) {
                text.append(row.get(i))
                        .repeat(' ', widths.getOrDefault(i, 0) - row.get(i).length() + GAP);
            }
            text.append(row.getLast()).append('\n');
        }
        Output.print(text.toString());
    }

    public static String show(@Nullable Object cell) {
        String text = switch (cell) {
            case null -> "";
            case Enum<?> constant -> Json.name(constant);
            case Instant time ->
                DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss").format(time.atZone(ZoneId.systemDefault()));
            case Collection<?> items -> items.stream().map(Table::show).collect(Collectors.joining(","));
            default -> cell.toString();
        };
        return text.isEmpty() ? "-" : SafeText.line(text);
    }
}

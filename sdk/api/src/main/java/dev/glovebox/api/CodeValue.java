package dev.glovebox.api;

import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Something that a cell gave or displayed. All of it comes from the guest: treat its HTML and SVG as hostile.
 *
 * @param main true for the value of the cell's last expression, false for a display
 * @param text the value as the language prints it, so a string has its quotes
 * @param formats other forms by media type, such as {@code text/html} or {@code application/json}. PNG, JPEG and PDF
 *     are in base64.
 * @param table the data, if the value is a table
 */
public record CodeValue(
        boolean main,
        String text,
        Map<String, String> formats,
        @Nullable Table table) {

    public CodeValue {
        formats = Map.copyOf(formats);
    }

    /** The image, if the value is a plot or a picture. */
    public Optional<byte[]> png() {
        return Optional.ofNullable(formats.get("image/png")).map(Base64.getDecoder()::decode);
    }

    /**
     * A table's first rows.
     *
     * @param rows each holds a string, a number, a boolean or null for each column
     * @param totalRows how many rows the whole table has
     */
    public record Table(List<String> columns, List<List<@Nullable Object>> rows, long totalRows) {}
}

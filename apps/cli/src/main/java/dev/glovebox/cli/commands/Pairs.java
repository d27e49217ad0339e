package dev.glovebox.cli.commands;

import dev.glovebox.api.support.Errors;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Options of the form {@code K=V}. */
public final class Pairs {
    private Pairs() {}

    public static Map<String, String> parse(String option, List<String> pairs) {
        Map<String, String> map = new HashMap<>();
        for (String pair : pairs) {
            int equals = pair.indexOf('=');
            if (equals < 1) {
                throw Errors.invalid("%s: '%s' is not KEY=VALUE.", option, pair);
            }
            map.put(pair.substring(0, equals), pair.substring(equals + 1));
        }
        return map;
    }
}

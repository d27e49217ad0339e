package dev.glovebox.client.wire;

import dev.glovebox.api.Durations;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;

/** Turns tokens into values. Each method starts on a value's first token and stops on its last. */
record JsonReader(JsonParser in, boolean strict) {
    Object readPresent(Type type) {
        Object value = read(type);
        if (value == null) {
            throw invalid("needs a value");
        }
        return value;
    }

    private @Nullable Object read(Type type) {
        if (in.currentToken() == null || in.hasToken(JsonToken.VALUE_NULL)) {
            return null;
        } else if (type instanceof ParameterizedType generic) {
            Type[] arguments = generic.getActualTypeArguments();
            return generic.getRawType() == Map.class ? readMap(arguments[0], arguments[1]) : readList(arguments[0]);
        }
        Class<?> target = type instanceof Class<?> plain ? plain : Object.class;
        if (target.isRecord()) {
            return readRecord(target);
        } else if (target == Object.class || target == Map.class) {
            return readAnything();
        } else if (target == boolean.class || target == Boolean.class) {
            expect(in.currentToken().isBoolean(), "true or false");
            return in.getBooleanValue();
        } else if (target == int.class || target == Integer.class) {
            expect(in.hasToken(JsonToken.VALUE_NUMBER_INT), "a whole number");
            return in.getIntValue();
        } else if (target == long.class || target == Long.class) {
            expect(in.hasToken(JsonToken.VALUE_NUMBER_INT), "a whole number");
            return in.getLongValue();
        } else if (target == double.class || target == Double.class) {
            expect(in.currentToken().isNumeric(), "a number");
            return in.getDoubleValue();
        }
        expect(in.hasToken(JsonToken.VALUE_STRING), "a string");
        return target == byte[].class ? in.getBinaryValue() : fromText(in.getString(), target);
    }

    private Object fromText(String text, Class<?> target) {
        if (target == String.class) {
            return text;
        } else if (target == Duration.class) {
            return !strict && text.equals("0s") ? Duration.ZERO : Durations.parse(text);
        } else if (target.isEnum()) {
            List<String> names = new ArrayList<>();
            for (Object constant : target.getEnumConstants()) {
                String name = Json.name((Enum<?>) constant);
                if (name.equalsIgnoreCase(text)) {
                    return constant;
                }
                names.add(name);
            }
            throw invalid("must be one of " + String.join(", ", names));
        } else if (target == Instant.class) {
            try {
                return Instant.parse(text);
            } catch (DateTimeParseException e) {
                throw invalid("must be a time such as 2030-01-31T12:00:00Z");
            }
        } else if (target == URI.class) {
            try {
                return URI.create(text);
            } catch (IllegalArgumentException e) {
                throw invalid("must be a URL");
            }
        }
        throw new IllegalArgumentException(target + " has no JSON form.");
    }

    private Object readAnything() {
        return switch (in.currentToken()) {
            case START_OBJECT -> readMap(String.class, Object.class);
            case START_ARRAY -> readList(Object.class);
            case VALUE_TRUE, VALUE_FALSE -> in.getBooleanValue();
            case VALUE_NUMBER_INT, VALUE_NUMBER_FLOAT -> in.getNumberValue();
            default -> in.getString();
        };
    }

    private @Nullable Object readItem(Type type) {
        return type instanceof ParameterizedType || (type instanceof Class<?> && type != Object.class)
                ? readPresent(type)
                : read(type);
    }

    private List<?> readList(Type itemType) {
        expect(in.hasToken(JsonToken.START_ARRAY), "a list");
        List<@Nullable Object> items = new ArrayList<>();
        while (in.nextToken() != JsonToken.END_ARRAY) {
            items.add(readItem(itemType));
        }
        return Collections.unmodifiableList(items);
    }

    private Map<?, ?> readMap(Type keyType, Type valueType) {
        expect(in.hasToken(JsonToken.START_OBJECT), "an object");
        Map<Object, @Nullable Object> map = new LinkedHashMap<>();
        for (String name = in.nextName(); name != null; name = in.nextName()) {
            in.nextToken();
            map.put(fromText(name, (Class<?>) keyType), readItem(valueType));
        }
        return Collections.unmodifiableMap(map);
    }

    private Object readRecord(Class<?> type) {
        expect(in.hasToken(JsonToken.START_OBJECT), "an object");
        RecordComponent[] fields = type.getRecordComponents();
        List<String> names = new ArrayList<>();
        Class<?>[] types = new Class<?>[fields.length];
        for (int i = 0; i < fields.length; i++) {
            names.add(fields[i].getName());
            types[i] = fields[i].getType();
        }
        @Nullable Object[] values = new Object[fields.length];
        for (String name = in.nextName(); name != null; name = in.nextName()) {
            int index = names.indexOf(name);
            if (index < 0 && strict) {
                throw invalid("is not a known field. The fields are: " + String.join(", ", names));
            }
            in.nextToken();
            if (index < 0) {
                in.skipChildren();
            } else {
                values[index] = read(fields[index].getGenericType());
            }
        }
        for (int i = 0; i < fields.length; i++) {
            if (values[i] == null) {
                values[i] = absent(fields[i]);
            }
        }
        try {
            var constructor = type.getDeclaredConstructor(types);
            constructor.setAccessible(true);
            return constructor.newInstance(values);
        } catch (InvocationTargetException e) {
            throw e.getCause() instanceof RuntimeException refusal ? refusal : new IllegalStateException(e);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("Cannot make a " + type, e);
        }
    }

    private @Nullable Object absent(RecordComponent field) {
        Class<?> type = field.getType();
        if (type == boolean.class) {
            return false;
        } else if (type == List.class) {
            return List.of();
        } else if (type == Map.class) {
            return Map.of();
        } else if (type.isPrimitive() || (strict && !field.getAnnotatedType().isAnnotationPresent(Nullable.class))) {
            throw invalid("needs the field '" + field.getName() + "'");
        }
        return null;
    }

    private void expect(boolean found, String kind) {
        if (!found) {
            throw invalid("must be " + kind);
        }
    }

    private GloveboxException invalid(String problem) {
        String pointer = in.streamReadContext().pathAsPointer().toString();
        String place = pointer.isEmpty() ? "The JSON" : "'" + SafeText.line(pointer.substring(1)) + "'";
        return Errors.invalid(place + " " + problem + ".");
    }
}

package dev.glovebox.client.wire;

import dev.glovebox.api.Durations;
import java.lang.reflect.RecordComponent;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;

/** Turns values into tokens. */
record JsonWriter(JsonGenerator out, boolean withNulls) {
    private static final ClassValue<RecordComponent[]> FIELDS = new ClassValue<>() {
        @Override
        protected RecordComponent[] computeValue(Class<?> type) {
            RecordComponent[] fields = type.getRecordComponents();
            for (RecordComponent field : fields) {
                field.getAccessor().setAccessible(true);
            }
            return fields;
        }
    };

    @SuppressWarnings("IfChainToSwitch") // Java 17 has no switch over types.
    void write(@Nullable Object value) {
        if (value == null) {
            out.writeNull();
        } else if (value instanceof String || value instanceof Instant || value instanceof URI) {
            out.writeString(value.toString());
        } else if (value instanceof Boolean flag) {
            out.writeBoolean(flag);
        } else if (value instanceof Number) {
            out.writeNumber(value.toString());
        } else if (value instanceof Enum<?> constant) {
            out.writeString(Json.name(constant));
        } else if (value instanceof Duration duration) {
            out.writeString(Durations.format(duration));
        } else if (value instanceof byte[] bytes) {
            out.writeBinary(bytes);
        } else if (value instanceof Collection<?> items) {
            out.writeStartArray();
            for (Object item : items) {
                write(item);
            }
            out.writeEndArray();
        } else if (value instanceof Map<?, ?> map) {
            writeMap(map);
        } else if (value instanceof Record record) {
            writeRecord(record);
        } else {
            throw new IllegalArgumentException(value.getClass() + " has no JSON form.");
        }
    }

    private void writeMap(Map<?, ?> map) {
        out.writeStartObject();
        for (Map.Entry<?, ?> entry : map.entrySet()) {
            Object key = entry.getKey();
            out.writeName(key instanceof Enum<?> constant ? Json.name(constant) : key.toString());
            write(entry.getValue());
        }
        out.writeEndObject();
    }

    private void writeRecord(Record record) {
        out.writeStartObject();
        for (RecordComponent field : FIELDS.get(record.getClass())) {
            Object value;
            try {
                value = field.getAccessor().invoke(record);
            } catch (ReflectiveOperationException e) {
                throw new IllegalStateException("Cannot read " + field, e);
            }
            if (value != null || withNulls) {
                out.writeName(field.getName());
                write(value);
            }
        }
        out.writeEndObject();
    }
}

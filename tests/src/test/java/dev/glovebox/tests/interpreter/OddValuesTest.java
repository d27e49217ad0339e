package dev.glovebox.tests.interpreter;

import static dev.glovebox.api.Language.JAVASCRIPT;
import static dev.glovebox.api.Language.PYTHON;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.CodeResult;
import dev.glovebox.api.CodeSpec;
import dev.glovebox.api.CodeValue;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.Language;
import dev.glovebox.client.TemporarySandbox;
import dev.glovebox.client.wire.Json;
import dev.glovebox.tests.harness.TestDaemon;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each form of a value is faithful or absent, and making it leaves no trace. */
class OddValuesTest {
    private static TemporarySandbox sandbox;

    @BeforeAll
    static void start() {
        sandbox = TestDaemon.shared()
                .fresh(TestDaemon.spec(Isolation.GVISOR).image("interpreter").env(Map.of("E2B_SANDBOX", "true")));
        silent(PYTHON, "import numpy as np, pandas as pd\nfrom decimal import Decimal\nfrom pandas import *");
    }

    @AfterAll
    static void remove() {
        sandbox.close();
    }

    private static CodeResult silent(Language language, String code) {
        CodeResult result = sandbox.interpreter().run(CodeSpec.of(language, code));
        assertThat(result.error()).as(result.transcript()).isNull();
        assertThat(result.stdout() + result.stderr()).isEmpty();
        return result;
    }

    private static CodeValue value(Language language, String code) {
        return silent(language, code).values().getFirst();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            PYTHON     | DataFrame([[1, 2, 3]], columns=['a', 'a', 1])                   | [["a","a","1"],[1,2,3]]
            PYTHON     | DataFrame({('a', 1): [1], ('a', 2): [2]})                       | [["(a, 1)","(a, 2)"],[1,2]]
            PYTHON     | Series({2020: 1})                                               | [["index","0"],[2020,1]]
            PYTHON     | Series([1], Index(['x'], name=0), name='n')                     | [["0","n"],["x",1]]
            PYTHON     | Series({(2**53 + 1, 'x'): 1, (None, 'y'): 2})                   | [["level_0","level_1","0"],[9007199254740993,"x",1],[null,"y",2]]
            PYTHON     | DataFrame([[np.nan, NaT, NA, -np.inf, -0.0]])                   | [["0","1","2","3","4"],[null,null,null,"-inf",-0.0]]
            PYTHON     | DataFrame([[2**53 + 1, 2**64 + 1, Decimal('0.10'), b'a']])      | [["0","1","2","3"],[9007199254740993,"18446744073709551617","0.10","b'a'"]]
            PYTHON     | Series([Timestamp('2026-01-01', tz='Europe/Oslo')])             | [["0"],["2026-01-01T00:00:00+01:00"]]
            PYTHON     | Series([np.timedelta64(5, 'ns'), Timedelta('-1h')], dtype='O')  | [["0"],["P0DT0H0M0.000000005S"],["-P0DT1H0M0S"]]
            PYTHON     | Series(Categorical([2**53 + 1, None]))                          | [["0"],[9007199254740993],[null]]
            PYTHON     | DataFrame()                                                     | [[]]
            PYTHON     | DataFrame(index=range(2))                                       | [[],[],[]]
            JAVASCRIPT | [{a: 2n ** 64n, b: undefined, c: NaN, d: -0, e: -Infinity}]     | [["a","b","c","d","e"],["18446744073709551616",null,null,-0.0,"-Infinity"]]
            JAVASCRIPT | [{a: new Map([[1, 2]]), b: new Set([1]), c: new Date(0)}]       | [["a","b","c"],["Map(1) { 1 => 2 }","Set(1) { 1 }","1970-01-01T00:00:00.000Z"]]
            JAVASCRIPT | [{constructor: Symbol('s')}, {}]                                | [["constructor"],["Symbol(s)"],[null]]
            """)
    void aTableHoldsEveryValue(Language language, String code, String expected) {
        CodeValue.Table table = value(language, code).table();

        List<?> lines =
                Stream.concat(Stream.of(table.columns()), table.rows().stream()).toList();
        assertThat(new String(Json.write(lines), UTF_8)).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            PYTHON     | {1: 2**64, 'a': None}                          | {"1": 18446744073709551616, "a": null}
            PYTHON     | [{1: 'a', '1': 'b'}]                           |
            PYTHON     | [np.nan]                                       |
            PYTHON     | ring = []; ring.append(ring); ring             |
            JAVASCRIPT | var one = [1]; [one, one, -0, new Date(0)]     | [[1],[1],-0.0,"1970-01-01T00:00:00.000Z"]
            JAVASCRIPT | [NaN]                                          |
            JAVASCRIPT | [1n]                                           |
            JAVASCRIPT | {a: undefined}                                 |
            JAVASCRIPT | {a: new Map([[1, 2]])}                         |
            JAVASCRIPT | [new Set([1])]                                 |
            JAVASCRIPT | [, {a: 1}]                                     |
            JAVASCRIPT | var ring = {}; ring.ring = ring; [ring]        |
            JAVASCRIPT | [{get a() { console.log('called'); return 1 }}] |
            """)
    void jsonIsFaithfulOrAbsent(Language language, String code, String expected) {
        CodeValue value = value(language, code);

        assertThat(value.formats().get("application/json")).isEqualTo(expected);
        assertThat(value.text()).isNotEmpty();
    }

    @Test
    void loneSurrogatesArrive() {
        var expected = new CodeValue.Table(List.of("\ud800a"), List.of(List.of("\udc00\ud800b\ud800")), 1);

        assertThat(value(PYTHON, "DataFrame({'\\ud800a': ['\\udc00\\ud800b\\ud800']})")
                        .table())
                .isEqualTo(expected);
        assertThat(value(JAVASCRIPT, "[{'\\ud800a': '\\udc00\\ud800b\\ud800'}]").table())
                .isEqualTo(expected);
    }

    @Test
    void convertersLeaveNoTrace() {
        silent(PYTHON, """
                import matplotlib.pyplot as plt, warnings
                with warnings.catch_warnings(action='ignore'):
                    axes = Series([1, 2], date_range('2026-01-01', periods=2, freq='B')).plot()
                    plt.figure().add_subplot().boxplot([1, 2])
                axes.set_title('日本', fontname='Missing')
                boxed = plt.gca()
                filters = list(warnings.filters)""");

        assertThat(value(PYTHON, "warnings.filters == filters, [n for n in vars(boxed) if 'glovebox' in n]")
                        .text())
                .isEqualTo("(True, [])");
        assertThat(sandbox.interpreter().run("warnings.warn('own')").stderr()).contains("UserWarning: own");
    }
}

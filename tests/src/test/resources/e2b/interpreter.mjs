import assert from 'node:assert/strict'
import { readFileSync, writeFileSync } from 'node:fs'
import { describe, test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { Sandbox } from '@e2b/code-interpreter'
import { e2b, keep, patient, shared, visit } from './support.mjs'

describe('the code interpreter', () => {
  const box = shared({ envs: { A: 'sandbox' } }, Sandbox)
  // After a refusal, the SDK leaves its request's timer running, and Node would wait for that.
  const run = (code, options) => box.it.runCode(code, { ...patient, requestTimeoutMs: 0, ...options })

  test('gives output, values and errors', async () => {
    const first = await run('import sys; x = 1; print("é😀"); print("oops", file=sys.stderr); "text"')
    assert.deepEqual([first.logs.stdout.join(''), first.logs.stderr.join(''), first.text], ['é😀\n', 'oops\n', 'text'])
    const second = await run('x / 0')
    assert.deepEqual([second.error.name, second.error.value], ['ZeroDivisionError', 'division by zero'])
    assert.match(second.error.traceback, /x \/ 0/)
    assert.equal(second.executionCount, first.executionCount + 1)
  })

  test('runs no code for the token of the ports', async () => {
    const headers = { 'E2B-Traffic-Access-Token': box.it.trafficAccessToken }
    assert.equal((await visit(box.it.getHost(49999), '/execute', { method: 'POST', headers, body: '{"code": "1"}' })).status, 401)
  })

  test('sets variables for one cell', async () => {
    const code = 'import os; os.environ["A"]'
    assert.deepEqual([(await run(code, { envs: { A: 'cell' } })).text, (await run(code)).text], ['cell', 'sandbox'])
  })

  test('interrupts a cell at its timeout, and keeps the variables', async () => {
    await run('import time; kept = 7')
    await assert.rejects(run('time.sleep(900)', { timeoutMs: 500 }), e2b.TimeoutError)
    assert.equal((await run('kept', { timeoutMs: 120_000 })).text, '7')
  })

  test('runs JavaScript and bash, and refuses other languages', async () => {
    assert.equal((await run('const n = 20; n + 1', { language: 'js' })).text, '21')
    assert.equal((await run('echo $A', { language: 'bash' })).logs.stdout.join(''), 'sandbox\n')
    await assert.rejects(run('1', { language: 'r' }), /400.*python, javascript and bash/)
  })

  test('makes, lists, restarts and removes contexts', async () => {
    const context = await box.it.createCodeContext({ cwd: '/tmp' })
    assert.deepEqual((await box.it.listCodeContexts()).at(-1), { id: context.id, language: 'python', cwd: '/tmp' })
    assert.equal((await run('import os; own = os.getcwd(); own', { context })).text, '/tmp')
    assert.equal((await run('own')).error.name, 'NameError')
    await box.it.restartCodeContext(context)
    assert.equal((await run('own', { context })).error.name, 'NameError')
    await box.it.removeCodeContext(context)
    await assert.rejects(run('1', { context }), e2b.NotFoundError)
  })

  const result = async (code, options) => {
    const { results, error, logs } = await run(code, options)
    assert.deepEqual([error, logs.stdout, logs.stderr], [undefined, [], []], code)
    return results.at(-1)
  }

  test('gives odd data whole, or not at all', async () => {
    await run('import pandas as pd')
    const data = async (code) => (await result(code)).data
    assert.deepEqual(await data('pd.DataFrame([[1, 2, 3, 4, 5]], columns=["a", "a", "a.1", 1, "1"])'), { a: [1], 'a.2': [2], 'a.1': [3], 1: [4], 1.1: [5] })
    assert.deepEqual(await data('pd.DataFrame({"n": [2**53 - 1, 2**53 + 1, -2**63]})'), { n: [2 ** 53 - 1, '9007199254740993', '-9223372036854775808'] })
    assert.deepEqual(await data('pd.DataFrame({"\\ud800a": ["\\ud800b", "\\udc00", None]})'), { '\ud800a': ['\ud800b', '\udc00', null] })
    assert.equal(await data('pd.DataFrame({"n": range(10_001)})'), undefined)
    assert.deepEqual((await result('{"a": [2**53 - 1, 1e300, None]}')).json, { a: [2 ** 53 - 1, 1e300, null] })
    assert.equal((await result('{"a": [2**53 + 1]}')).json, undefined)
    assert.deepEqual((await result('[{ a: 1e20, b: -0 }]', { language: 'js' })).data, { a: [1e20], b: [-0] })
  })

  test('gives the data of charts as they were plotted, or not at all', async () => {
    await run(`import pandas as pd, matplotlib.pyplot as plt
plt.rcParams.update({"figure.dpi": 20})
two = pd.DataFrame({"a": [0.1, 0.2], "b": [0.2, 0.7]}, ["x", "y"])`)
    const points = async (code) => {
      const { chart } = await result(code)
      return [chart.x_scale, ...chart.elements[0].points]
    }
    const over = (index) => points(`pd.Series([1, 2], ${index}).plot();`)
    assert.deepEqual(await over('pd.date_range("2026-01-01", periods=2)'), ['datetime', ['2026-01-01T00:00:00', 1], ['2026-01-02T00:00:00', 2]])
    assert.deepEqual(await over('pd.date_range("2026-01-31", periods=2, freq="ME")'), ['datetime', ['2026-01', 1], ['2026-02', 2]])
    assert.deepEqual(await over('pd.period_range("2026Q1", periods=2, freq="Q")'), ['categorical', ['2026Q1', 1], ['2026Q2', 2]])
    assert.deepEqual(await over('["x", "y"]'), ['categorical', ['x', 1], ['y', 2]])
    assert.deepEqual(await points('plt.plot([pd.Timestamp("2026-01-01", tz="Europe/Oslo")], [1]);'), ['datetime', ['2026-01-01T00:00:00+01:00', 1]])
    assert.deepEqual(await points('plt.semilogx([1, 10, 100], [1, float("nan"), 3]);'), ['log', [1, 1], [10, null], [100, 3]])
    for (const plot of ['two.plot.bar(stacked=True);', 'two.plot.barh();']) {
      const bars = (await result(plot)).chart.elements.map(({ group, label, value }) => `${group} ${label} ${value}`)
      assert.deepEqual(bars, ['a x 0.1', 'a y 0.2', 'b x 0.2', 'b y 0.7'])
    }
    assert.partialDeepStrictEqual((await result('plt.boxplot([[1, 2, 3]], vert=False);')).chart, { elements: [{ label: '1', median: 2 }] })
    const both = await result('plt.scatter([1], [2]); plt.plot([1], [3]);')
    assert.deepEqual(both.chart.elements.map(({ type }) => type), ['line', 'scatter'])
    const mislabelled = await result('pd.Series([1, 2], ["x", "y"]).plot(); pd.Series([3, 4], ["y", "z"]).plot();')
    assert.deepEqual([mislabelled.chart, typeof mislabelled.png], [undefined, 'string'])
  })

  test('keeps a data frame through a plot, a pause and a fork', async (t) => {
    await box.it.files.write('sales.csv', 'city,sold\nOslo,3\nLima,4\n')
    const table = await run('import pandas as pd; sales = pd.read_csv("sales.csv"); sales')
    assert.deepEqual(table.results[0].data, { city: ['Oslo', 'Lima'], sold: [3, 4] })
    assert.match(table.results[0].html, /<table/)
    const plot = await run('import matplotlib.pyplot as plt; sales.plot.bar(x="city"); plt.show()')
    assert.equal(Buffer.from(plot.results[0].png, 'base64').toString('latin1', 1, 4), 'PNG')
    assert.partialDeepStrictEqual(plot.results[0].chart, { type: 'bar', x_label: 'city', elements: [{ label: 'Oslo', value: 3 }, { label: 'Lima', value: 4 }] })

    await box.it.files.remove('sales.csv')
    await box.it.pause()
    await assert.rejects(run('1'), e2b.TimeoutError)
    const resumed = await Sandbox.connect(box.it.sandboxId, patient)
    const fork = keep(t, (await resumed.fork(patient))[0])
    assert.equal((await fork.runCode('sales["sold"] *= 10; int(sales.sold.sum())', patient)).text, '70')
    assert.equal((await run('int(sales.sold.sum())')).text, '7')

    const command = await fork.commands.run('sleep 900', { ...patient, background: true })
    const ended = assert.rejects(command.wait(), /sandbox was killed or reached its end of life/)
    const running = fork.runCode('print("begun", flush=True); import time; time.sleep(900)', { ...patient, onStdout: () => void fork.kill() })
    await assert.rejects(running, /killed while the request/)
    await ended
  })
})

test("the manual's example runs", async (t) => {
  t.after(async () => Promise.all((await Sandbox.list().nextItems()).map((it) => Sandbox.kill(it.sandboxId))))
  writeFileSync('target/e2b-manual.mjs', readFileSync('../docs/guides/e2b.md', 'utf8').match(/```js\n([^]*?)```/)[1])
  const log = t.mock.method(console, 'log', () => {})
  await import(pathToFileURL('target/e2b-manual.mjs'))
  assert.deepEqual(log.mock.calls[0].arguments, ['42'])
})

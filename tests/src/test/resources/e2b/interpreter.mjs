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

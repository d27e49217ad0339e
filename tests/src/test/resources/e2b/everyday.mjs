// What every version of the SDK can do.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { Sandbox, e2b, fresh, keep, output, patient, shared, until } from './support.mjs'

describe('commands', () => {
  const box = shared({ envs: { A: 'sandbox', B: 'sandbox' } })

  test('give their output, as the default user at its home', async () => {
    const result = await box.it.commands.run('echo "$USER $PWD é😀"; echo oops >&2')
    assert.deepEqual([result.exitCode, result.stdout, result.stderr], [0, 'user /home/user é😀\n', 'oops\n'])
  })

  test('see the variables of E2B, of the sandbox and of their own', async () => {
    assert.equal(
      await output(box.it, 'echo $E2B_SANDBOX $E2B_SANDBOX_ID $E2B_TEMPLATE_ID $A $B', { envs: { B: 'own' } }),
      `true ${box.it.sandboxId} base sandbox own`,
    )
  })

  test('take a user and a directory, and refuse unknown ones', async () => {
    assert.equal(await output(box.it, 'echo $(whoami) $PWD', { user: 'root' }), 'root /root')
    assert.equal(await output(box.it, 'echo $(sudo whoami) $PWD', { cwd: '~/..' }), 'root /home')
    await assert.rejects(box.it.commands.run('true', { user: 'nobody-here' }), e2b.AuthenticationError)
    await assert.rejects(box.it.commands.run('true', { cwd: '/missing' }), e2b.InvalidArgumentError)
  })

  test('report a failure with its code', () =>
    assert.rejects(box.it.commands.run('echo so far; exit 3'), { name: 'CommandExitError', exitCode: 3, error: 'exit status 3', stdout: 'so far\n' }))

  test('are killed at their timeout', async () => {
    await assert.rejects(box.it.commands.run('sleep 901', { timeoutMs: 1000 }), e2b.TimeoutError)
    await until(async () => !(await box.it.commands.list()).some((it) => it.args.includes('sleep 901')))
  })

  test('outlast a disconnect, and can be listed, joined and killed', async () => {
    const started = await box.it.commands.run('cat', { background: true, stdin: true, cwd: '/tmp', envs: { C: 'c' }, timeoutMs: 0 })
    await started.disconnect()
    const { pid } = started
    const listed = (await box.it.commands.list()).filter((it) => it.pid === pid)
    assert.deepEqual(listed, [{ pid, cmd: '/bin/bash', args: ['-l', '-c', 'cat'], envs: { C: 'c' }, cwd: '/tmp' }])
    const joined = await box.it.commands.connect(pid)
    await box.it.commands.sendStdin(pid, 'one ')
    await box.it.commands.sendStdin(pid, 'two')
    await until(() => joined.stdout === 'one two')
    assert.equal(await joined.kill(), true)
    await assert.rejects(joined.wait(), { exitCode: -1, error: 'signal: killed' })
    assert.equal(await box.it.commands.kill(pid), false)
    await assert.rejects(box.it.commands.connect(999999), e2b.NotFoundError)
    await assert.rejects(box.it.commands.sendStdin(999999, 'x'), e2b.NotFoundError)
  })

  test('read no input unless asked to, and all of it up to its end', async () => {
    assert.equal(await output(box.it, 'wc -c'), '0')
    const count = await box.it.commands.run('wc -c', { background: true, stdin: true })
    await box.it.commands.sendStdin(count.pid, 'x'.repeat(1_000_000))
    await box.it.commands.closeStdin(count.pid)
    assert.equal((await count.wait()).stdout, '1000000\n')
  })

  test('lose none of a large output', async () => {
    assert.equal((await output(box.it, 'seq 500000')).split('\n').length, 500000)
  })

  test('run on a terminal that can be resized and joined', async () => {
    let screen = ''
    const onData = (bytes) => (screen += Buffer.from(bytes))
    const first = await box.it.pty.create({ cols: 90, rows: 30, onData })
    const type = (text) => box.it.pty.sendInput(first.pid, Buffer.from(text))
    await type('echo $TERM $(stty size)\n')
    await until(() => screen.includes('xterm-256color 30 90'))
    await first.disconnect()
    const second = await box.it.pty.connect(first.pid, { onData })
    await box.it.pty.resize(first.pid, { cols: 100, rows: 40 })
    await type('stty size; exit 0\n')
    assert.equal((await second.wait()).exitCode, 0)
    assert.match(screen, /40 100/)
  })
})

describe('files', () => {
  const box = shared()

  test('are written with their parents, replaced and read', async () => {
    const { files } = box.it
    const { name, type, path } = await files.write('a b/é+&.txt', 'the longer first text')
    assert.deepEqual([name, type, path], ['é+&.txt', 'file', '/home/user/a b/é+&.txt'])
    await files.write('~/a b/é+&.txt', 'second')
    assert.equal(await files.read(path), 'second')
    await files.write('empty', '')
    assert.equal(await files.read('empty'), '')
    await assert.rejects(files.read('missing'), e2b.NotFoundError)
    await assert.rejects(files.read('/tmp'), e2b.InvalidArgumentError)
    await assert.rejects(files.write('/tmp', 'x'.repeat(2_000_000)), e2b.InvalidArgumentError)
    await assert.rejects(files.read('empty', { user: 'nobody-here' }), e2b.AuthenticationError)
  })

  test('keep every byte, in batches too', async () => {
    const bytes = Buffer.alloc(3_000_000, Buffer.from([13, 10, 45, 45, 0, 255, 13]))
    const written = await box.it.files.write([{ path: '/tmp/deep/"q" é', data: new Blob([bytes]) }, { path: 'none', data: '' }, { path: 'last', data: 'z' }])
    assert.deepEqual(written.map((it) => it.path), ['/tmp/deep/"q" é', '/home/user/none', '/home/user/last'])
    assert.ok(bytes.equals(await box.it.files.read(written[0].path, { format: 'bytes' })))
    assert.equal(await box.it.files.read('last'), 'z')
  })

  test('can be anywhere, and belong to the user that was named', async () => {
    await box.it.files.write('/app/src/main.py', 'print(1)')
    await box.it.files.write('own', 'private', { user: 'root' })
    assert.equal(await output(box.it, 'sudo stat -c %U /app /app/src/main.py /root/own'), 'user\nuser\nroot')
    assert.equal(await box.it.files.read('/root/own'), 'private')
    await box.it.files.write('/root/own', 'taken')
    assert.equal((await box.it.files.getInfo('/root/own')).owner, 'user')
  })

  test('are described, listed, moved and removed', async () => {
    const { files } = box.it
    assert.deepEqual([await files.makeDir('tree/b/c'), await files.makeDir('tree/b')], [true, false])
    await files.write('tree/b/file', 'four')
    await assert.rejects(files.makeDir('tree/b/file'), e2b.InvalidArgumentError)
    await box.it.commands.run('cd tree; ln -s b/file link; ln -s loop loop')
    const { modifiedTime, ...info } = await files.getInfo('tree/b/file')
    assert.partialDeepStrictEqual(info, { name: 'file', type: 'file', size: 4, mode: 0o644, permissions: '-rw-r--r--', owner: 'user', group: 'user' })
    assert.ok(Math.abs(modifiedTime - Date.now()) < 600_000)
    assert.partialDeepStrictEqual(await files.getInfo('tree/link'), { mode: 0o644, symlinkTarget: '/home/user/tree/b/file' })
    const names = async (depth) => (await files.list('tree', { depth })).map((it) => it.name).filter((it) => it !== 'loop')
    assert.deepEqual([await names(1), await names(2)], [['b', 'link'], ['b', 'c', 'file', 'link']])
    await assert.rejects(files.list('missing'), e2b.NotFoundError)
    await assert.rejects(files.list('tree/b/file'), e2b.InvalidArgumentError)
    assert.equal((await files.rename('tree/b', 'moved/here')).path, '/home/user/moved/here')
    await assert.rejects(files.rename('tree/b', 'x'), e2b.NotFoundError)
    await files.remove('moved')
    await files.remove('moved')
    assert.deepEqual([await files.exists('moved'), await files.exists('tree')], [false, true])
  })

  test('are watched', async () => {
    const seen = []
    await box.it.files.makeDir('watched/below')
    const watch = await box.it.files.watchDir('watched', (it) => seen.push(`${it.type} ${it.name}`), { recursive: true })
    await box.it.commands.run('cd watched/below; echo x >f; chmod 600 f; mv f g; rm g')
    await until(() => seen.includes('remove below/g'))
    await watch.stop()
    assert.deepEqual([...new Set(seen)], ['create below/f', 'write below/f', 'chmod below/f', 'rename below/f', 'create below/g', 'remove below/g'])
    await assert.rejects(box.it.files.watchDir('missing', () => {}), e2b.NotFoundError)
    await assert.rejects(box.it.files.watchDir('/etc/passwd', () => {}), e2b.InvalidArgumentError)
  })

  test('are written as one change, and are not removed by a path without a name', async () => {
    const seen = []
    await box.it.files.write('rewritten/f', 'old')
    const watch = await box.it.files.watchDir('rewritten', (it) => seen.push(`${it.type} ${it.name}`))
    await box.it.files.write('rewritten/f', 'new')
    await until(() => seen.length > 0)
    await watch.stop()
    assert.deepEqual([...new Set(seen)], ['write f'])
    for (const path of ['', 'rewritten/.']) await assert.rejects(box.it.files.remove(path), e2b.InvalidArgumentError)
    assert.equal(await box.it.files.read('rewritten/f'), 'new')
  })

  test('travel by signed URLs, which open nothing else', async () => {
    const body = new FormData()
    body.append('file', new Blob(['<script>']), 'ignored')
    const upload = await box.it.uploadUrl('signed page.html', { useSignatureExpiration: 600 })
    assert.equal((await fetch(upload, { method: 'POST', body })).status, 200)
    const download = await box.it.downloadUrl('signed page.html')
    const answer = await fetch(download)
    assert.deepEqual([await answer.text(), answer.headers.get('content-type')], ['<script>', 'application/octet-stream'])
    for (const other of [upload, download.replace('signed', 'other'), `${download}&username=root`, download.replace(/&signature.*/, '')]) {
      assert.equal((await fetch(other)).status, 401, other)
    }
    assert.equal((await fetch(download, { method: 'POST', body })).status, 401)
    const late = await fetch(await box.it.downloadUrl('signed page.html', { useSignatureExpiration: -10 }))
    assert.deepEqual(await late.json(), { code: 401, message: 'signature is already expired' })
  })
})

test('a sandbox is described, paused, resumed, copied and killed', async (t) => {
  const sandbox = await fresh(t, { metadata: { job: 'life' } })
  const info = await sandbox.getInfo()
  assert.deepEqual([info.state, info.templateId, info.metadata], ['running', 'base', { job: 'life' }])
  assert.ok(Math.abs(info.endAt - info.startedAt - patient.timeoutMs) < 1000)
  const cat = await sandbox.commands.run('cat >kept', { background: true, stdin: true, timeoutMs: 0 })
  await until(() => sandbox.files.exists('kept'))

  assert.deepEqual([await sandbox.pause(), await sandbox.pause(), await sandbox.isRunning()], [true, false, false])
  assert.equal((await sandbox.getInfo()).state, 'paused')
  await assert.rejects(cat.wait(), e2b.TimeoutError)
  await assert.rejects(sandbox.files.read('kept'), e2b.TimeoutError)
  await Sandbox.connect(sandbox.sandboxId, patient)
  await sandbox.commands.sendStdin(cat.pid, 'after the pause')
  await until(async () => (await sandbox.files.read('kept')) === 'after the pause')

  const { snapshotId } = await sandbox.createSnapshot()
  assert.deepEqual([await Sandbox.kill(sandbox.sandboxId), await Sandbox.kill(sandbox.sandboxId), await sandbox.isRunning()], [true, false, false])
  await assert.rejects(sandbox.getInfo(), e2b.NotFoundError)
  await assert.rejects(sandbox.connect(), e2b.NotFoundError)
  await assert.rejects(sandbox.commands.run('true'), /SandboxNot(Running|Found)Error/)
  const copy = keep(t, await Sandbox.create(snapshotId, patient))
  assert.equal(await copy.files.read('kept'), 'after the pause')
  assert.deepEqual((await copy.commands.list()).map((it) => it.pid), [cat.pid])
  assert.deepEqual([await Sandbox.deleteSnapshot(snapshotId), await Sandbox.deleteSnapshot(snapshotId)], [true, false])
})

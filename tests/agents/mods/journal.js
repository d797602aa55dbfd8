// Keeps what it hears in journal.txt, one line for each.
export function register(on) {
  const lines = [];
  const note = ($, line) => $.fs.write('journal.txt', `${(lines.push(line), lines.join('\n'))}\n`);

  on('session.start', async ($, e, next) => (await note($, 'session.start'), next(e)));
  on('prompt.submit', async ($, e, next) => (await note($, 'prompt.submit'), next(e)));
  on('turn.start', async ($, e, next) => (await note($, 'turn.start'), next(e)));
  on('tool.call', async ($, e, next) => (await note($, `tool.call ${e.tool}`), next(e)));
  on('turn.complete', async ($, e, next) => (await note($, `turn.complete ${e.reason}`), next(e)));
  on('session.end', async ($, e, next) => (await note($, 'session.end'), next(e)));
}

// Work of the kinds that Mods do between their calls. Each job gives a number, on which the hosts must agree.

const LEVELS = ['INFO', 'DEBUG', 'WARN', 'Échec'];
const FOLDERS = ['api', 'Docs', 'lib/core', 'tests', 'Übersicht'];
const records = Array.from({ length: 1000 }, (_, at) => ({
  file: `${FOLDERS[at % 5]}/part-${(at * 7919) % 1000}.rs`,
  bytes: (at * 104729) % 250000,
  levels: [LEVELS[at % 4], LEVELS[at % 3]],
}));
const lines = [0, 1, 2].flatMap((pass) =>
  records.map(({ file, bytes, levels }, at) => `  ${levels[0]} step ${pass} wrote ${bytes} bytes to ${file} ${at % 400 ? 'in good time' : `with token=t${at} for ops${at}@example.org`}`),
);
const log = lines.join('\n');
const json = JSON.stringify(records);

const SECRETS = [/\bsk-[A-Za-z0-9]{20,}/g, /\bxox[bp]-[\d-]{10,}/g, /(?<=\btoken=)\S+/g, /\bbearer\s+[\w.]{16,}/gi, /[\w.]+@[\w.]+/g];
const RULES = [/\bsudo\s/, /\bmkfs(\.\w+)?\b/, /\bgit\s+reset\s+--hard\b/, /\btruncate\s+table\b/i, /\bdd\b.*\bof=\/dev\//];

/** @type {Record<string, () => number>} */
const JOBS = {
  'Redact-200-KB': () => SECRETS.reduce((text, secret) => text.replace(secret, '*'), log).length,
  'Test-short-lines': () => lines.slice(0, 300).filter((line) => RULES.some((rule) => rule.test(line))).length,
  'Match-every-word': () => log.slice(0, 40000).match(/\w+/g)?.length ?? 0,
  'Search-for-text': () => ['segfault', 'FATAL', 'ops800@'].reduce((sum, word) => sum + log.indexOf(word), log.toLowerCase().indexOf('fatal')),
  'Split-and-trim': () => log.split(/\r?\n/).reduce((sum, line) => sum + line.trim().length, 0),
  'Parse-JSON': () => JSON.parse(json).length,
  'Write-JSON': () => JSON.stringify(records, null, 1).length,
  'Clone': () => structuredClone(records).length,
  'Encode-and-decode': () => new TextDecoder().decode(new TextEncoder().encode(log)).length,
  'Sort-by-locale': () => records.map(({ file }) => file).sort((one, other) => one.localeCompare(other))[300].length,
  'Format-numbers': () => records.slice(0, 200).map(({ bytes }) => bytes.toLocaleString('en-US')).join().length,
  'Format-dates': () => {
    const format = new Intl.DateTimeFormat('en-US', { dateStyle: 'medium', timeZone: 'UTC' });
    return records.slice(0, 100).map(({ bytes }) => format.format(bytes * 1e7)).join().length;
  },
  'Plain-loops': () => {
    let sum = 0;
    for (let at = 0; at < 50000; at += 1) sum = (sum + records[at % 1000].bytes * at) % 65521;
    return sum;
  },
};

/** @param {(event: string, ...rest: unknown[]) => void} on */
export function register(on) {
  on('session.start', async ($, e, next) => {
    await $.command.register({ name: 'job', description: 'Runs a job some times' });
    return next(e);
  });
  on('command.run', { command: 'job' }, (_$, e) => {
    const [job, rounds] = e.args.split(' ');
    const results = job === 'list' ? Object.keys(JOBS) : Array.from({ length: Number(rounds) }, JOBS[job]).slice(-1);
    return { text: `<${results}>` };
  });
}

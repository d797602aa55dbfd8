import type { Register } from 'claude-code';

const MARK = '[redacted]';
const OMISSION = /^This result is too large to show to a Mod\.[^\n]{0,100}$/;

/** The first group of each, if it has one, is kept. */
const SECRETS: RegExp[] = [
  /()-----BEGIN [A-Z ]*PRIVATE KEY-----[^]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)/g,
  /()\b(?:(?:AKIA|ASIA)[0-9A-Z]{16}|gh[pousr]_\w{30,}|github_pat_\w{30,}|sk-[\w-]{20,}|xox[abprs]-[\w-]{10,}|AIza[\w-]{35})/g,
  /()\beyJ[\w-]{8,2000}\.[\w-]{8,}\.[\w-]{8,}/g,
  /(\b(?:Bearer|Basic) )[\w.~+/=-]{16,}/g,
  /(:\/\/[^\s:/@]{1,200}:)[^\s/@]{1,200}(?=@)/g,
  /((?:SECRET|TOKEN|PASSWORD|PASSWD|API_?KEY|ACCESS_KEY)\w{0,40}=)(?:"[^"\n]+"|'[^'\n]+'|[^\s=]\S*)/g,
  /("[\w-]{0,40}(?:secret|token|password|api[_-]?key)": ?")[^"\n]+/gi,
];

function redact(value: unknown): unknown {
  if (typeof value === 'string') return SECRETS.reduce((text, secret) => text.replace(secret, `$1${MARK}`), value);
  if (Array.isArray(value)) return value.map(redact);
  if (value === null || typeof value !== 'object') return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, redact(field)]));
}

export const register: Register = (on) => {
  on('tool.call', async (_$, e, next) => {
    const answer = await next(e);
    if (answer.deny !== undefined) return answer;
    // Its ref would give the model a result that this Mod was not shown.
    if (OMISSION.test(String((answer.result as { output?: unknown } | null)?.output))) {
      return { deny: 'the output is too large to check for secrets; ask for less of it' };
    }
    // With nothing to hide, the result is equal and the host's own output goes through, images too.
    return { ref: answer.ref, result: redact(answer.result) };
  }).catch(() => ({ deny: 'the output could not be checked for secrets' }));
};

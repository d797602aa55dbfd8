const MARK = '[redacted]';

/** Each secret below has one of these in or before it, so most text is searched only once. */
const HINT = /PRIVATE KEY|A[KS]IA|gh[pousr]_|github_pat_|sk-|xox|AIza|eyJ|Bearer |Basic |:\/\/|secret|token|passw|_?key/i;
/** The name of a field whose value is a secret. */
const SECRET_NAME = /(?:secret|token|password|passwd|(?:api|access|private|secret)[_-]?key)$/i;
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----[^]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)/g;

/** The first group of each is kept. In quoted text, `\n` can come right before a secret. */
const SECRETS: RegExp[] = [
  /(\b|\\[nrt])(?:(?:AKIA|ASIA)[0-9A-Z]{16}|gh[pousr]_\w{30,}|github_pat_\w{30,}|sk-[\w-]{20,}|xox[abprs]-[\w-]{10,}|AIza[\w-]{35})/g,
  /(\b|\\[nrt])eyJ[\w-]{8,2000}\.[\w-]{8,}\.[\w-]{8,}/g,
  /((?:Bearer|Basic) )[\w.~+/=-]{16,}/g,
  /(:\/\/[^\s:/@]{1,200}:)[^\s/@]{1,200}(?=@)/g,
  /((?:SECRET|TOKEN|PASSWORD|PASSWD|API_?KEY|ACCESS_KEY)\w{0,40}=)(?:"[^"\n]+"|'[^'\n]+'|[^\s=]\S*?(?="[,}\]]*(?:\s|$)|\s|$))/g,
  /((?:secret|token|password|passwd|(?:api|access|private|secret)[_-]?key)"\s{0,8}:\s{0,8}")(?:[^"\\\n]|\\.)+/gi,
];

const JSON_LINE = /^([{[].*[}\]])$/m;
/** A string, and if it is a key whose value is a string or a number, the colon and that value. */
const JSON_MEMBER = /("[^"\\]*(?:\\.[^"\\]*)*")(?:(\s*:\s*)("[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*))?/g;

function isJson(text: string): boolean {
  if (!/^\s*["{[]/.test(text)) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

const isSecretField = (name: string, value: unknown): boolean =>
  (typeof value === 'string' ? value !== '' : typeof value === 'number' && !/token$/i.test(name)) && SECRET_NAME.test(name);

/** Changes only the strings that have a secret, so that the layout and every number stay as they are. */
function redactJson(text: string): string {
  const redactLiteral = (literal: string): string => {
    const value: unknown = JSON.parse(literal);
    const redacted = redact(value);
    return redacted === value ? literal : JSON.stringify(redacted);
  };
  return text.replace(JSON_MEMBER, (_, key: string, colon?: string, value?: string) => {
    if (value === undefined) return redactLiteral(key);
    return redactLiteral(key) + colon + (isSecretField(key.slice(1, -1), JSON.parse(value)) ? `"${MARK}"` : redactLiteral(value));
  });
}

const redactPlain = (text: string): string =>
  SECRETS.reduce((redacted, secret) => redacted.replace(secret, `$1${MARK}`), text.replace(PRIVATE_KEY, MARK));

function redactText(text: string): string {
  if (!HINT.test(text)) return text;
  if (isJson(text)) return redactJson(text);
  return text
    .split(JSON_LINE)
    .map((part) => (isJson(part) ? redactJson(part) : redactPlain(part)))
    .join('');
}

/** A value without its secrets. One that has none comes back as the same object. */
export function redact(value: unknown): unknown {
  if (typeof value === 'string') return redactText(value);
  if (value === null || typeof value !== 'object') return value;
  const entries = Object.entries(value);
  const redacted = entries.map(([key, field]) => [redactText(key), isSecretField(key, field) ? MARK : redact(field)]);
  if (redacted.every(([key, field], at) => key === entries[at]?.[0] && field === entries[at]?.[1])) return value;
  return Array.isArray(value) ? redacted.map(([, item]) => item) : Object.fromEntries(redacted);
}

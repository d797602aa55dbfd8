// Which names hold secrets, and which values under such a name are none.

export const MARK = '[redacted]';

/** A `token` can also be a count or a piece of text, so it takes more to call one a secret. */
export type Kind = 'password' | 'token' | 'lexeme' | 'lexemes';

/** Every secret's name has one of these. */
export const STEM = /secret|token|pass(?:w|phrase)|[_-](?:pass|pwd)\b|(?:api|access|private|signing|encryption|master|account)[_-]?key/i;
const PARTS =
  /^(.*)(secret|token|passw(?:or)?d|passphrase|_pass|_pwd|(?:api|access|private|signing|encryption|master|account)_?key)(s?)((?:_|\d).*)?$/;
/** After these words it is still the secret itself, as in `secret_key_base`. */
const QUALIFIERS = /^(?:_?\d|_(?:keys?|base|values?|string|data|b64|hex|pem|list|confirmation|old|new|prod|production|staging|dev|test|live))*$/;
/** After these it is a fact about the secret. Any other word can follow in an environment variable. */
const FACT =
  /_(?:file|path|dir|ur[il]|endpoint|name|id|arn|type|ttl|len|length|size|count|limit|min|max|timeout|expir[a-z]+|lifetime|seconds|minutes|days|enabled|required|header|prefix|field|regex|pattern|policy)s?$/;
const NO_CREDENTIAL = /(?:^|_)(?:page|next|continuation|progress|cancellation|[be]os|pad|unk|sep|cls|mask|stop|special|max|input|output)_?$/;
/** A reference, a template's slot, a colour, a mask or a package's version. */
const STAND_IN =
  /^(?:\$[A-Z_][A-Z\d_]*$|\$[a-z]+_[a-z_]+$|\$\d$|\$[{(]|\{\{|\{[\w.]*\}$|<[\w -]+>$|(?:%[rsv]\W?){1,4}$|#[\da-fA-F]{6}$|%\w+%$|\*+$|\.{3}$|\[redacted\]$|[\^~]?\d+\.\d+\.\d+$)/;

/** The fields of a pair such as `{ name: 'DB_PASSWORD', value: '...' }`. */
export const PAIR_NAME = /^(?:parameter)?(?:name|key)$/i;
export const PAIR_VALUE = /^(?:parameter)?values?$/i;

export const isVariable = (name: string): boolean => name === name.toUpperCase();

function classify(name: string): Kind | undefined {
  const words = name.replace(/([a-z])([A-Z])/g, '$1_$2').toLowerCase().replace(/[^a-z\d]+/g, '_');
  const [, before = '', stem, plural, after = ''] = PARTS.exec(words) ?? [];
  if (stem === undefined || !(QUALIFIERS.test(after) || (isVariable(name) && !FACT.test(after)))) return undefined;
  // A compiler has passes too.
  if (stem === '_pass' && !isVariable(name) && !/(?:db|smtp|mail|user|admin|auth)$/.test(before)) return undefined;
  if (stem !== 'token') return 'password';
  if (NO_CREDENTIAL.test(before)) return undefined;
  if (plural) return /(?:api|access|auth|refresh|bearer|session)_?$/.test(before) ? 'token' : 'lexemes';
  return /^(?:|self_|this_|(?:unexpected|current|last|prev)_)$/.test(before) && !isVariable(name) ? 'lexeme' : 'token';
}

/** Large output repeats a few names many times. */
const known = new Map<string, Kind | undefined>();

/** The kind of secret that this name holds, if any. */
export function kindOf(fullName: string): Kind | undefined {
  const name = fullName.slice(-100);
  if (known.has(name)) return known.get(name);
  if (known.size >= 1000) known.clear();
  const kind = STEM.test(name) ? classify(name) : undefined;
  known.set(name, kind);
  return kind;
}

export const looksRandom = (value: string): boolean =>
  /^[a-z]{32}/i.test(value) || (value.length >= 6 && /\d/.test(value) && /[a-z]/i.test(value));

/** Whether a value under a name of this kind must be hidden. */
export function isSecret(kind: Kind | undefined, value: unknown): boolean {
  if (typeof value === 'number') return kind === 'password';
  if (kind === undefined || typeof value !== 'string' || value === '' || STAND_IN.test(value)) return false;
  return kind !== 'lexemes' || looksRandom(value);
}

import { describe, expect, mock, test } from 'claude-code/testing';

// Every secret here is made up.
const KEY = `AKIA${'X'.repeat(16)}`;
const MARK = '[redacted]';

function gives(name: string, output: unknown, expected: unknown): void {
  test(name, async ($, on) => {
    const outputs = [output, expected];
    on('tool.call', () => ({ result: { output: outputs.shift() } }));
    // A result is redacted again on its way to the model, which must change nothing.
    for (let pass = 0; pass < 2; pass++) expect((await $.tool.call({ tool: 'query' })).result).toEqual({ output: expected });
  });
}

/** What is between « and » must be hidden, and all else must stay. */
function texts(cases: string[]): void {
  for (const text of cases) gives(JSON.stringify(text), text.replace(/[«»]/g, ''), text.replace(/«[^»]*»/g, MARK));
}

/** The same for data, as it is and in each way that it can be written out. */
function data(cases: unknown[]): void {
  for (const value of cases) {
    const json = JSON.stringify(value);
    gives(`data ${json}`, JSON.parse(json.replace(/[«»]/g, '')), JSON.parse(json.replace(/«[^»]*»/g, MARK)));
    const pretty = JSON.stringify(value, null, 2);
    const nested = JSON.stringify({ body: json });
    texts([json, nested, `got ${pretty}`, `got ${nested}.`, `got ${JSON.stringify(nested)}`, `got ${JSON.stringify(pretty)}`]);
    texts([json.replaceAll('"', "'")]);
  }
}

describe('data', () => {
  data([
    { password: ['«a»', '«b»'], hosts: ['c'] },
    { api_keys: ['«a»'], tokens: ['«abc123def»', 'word'] },
    { SECRET_KEY_BASE: '«a»', secretKeyBase: '«b»', secret_name: 'c' },
    [{ name: 'DB_PASSWORD', value: '«a»' }, { name: 'PORT', value: '1' }],
    [{ value: '«a»', key: 'apiKey' }, { value: 'b', key: 'colour' }],
    { Name: '/app/db/password', Type: 'SecureString', Value: '«a»' },
    [{ name: 'password', type: 'string' }, { name: 'age', value: '3' }],
    { password: '«a"b\\»', after: 'c' },
    { max_tokens: 5, token_type: 'bearer', nextPageToken: 'abc123def', jsonwebtoken: '^9.0.0', password: { type: 'string' } },
  ]);
});

describe('settings', () => {
  texts([
    'SECRET_KEY_BASE=«abc»\nGITHUB_TOKEN_CI=«a,b;»\nDB_PASS=«x»',
    'secret_key_base: «abcdef»',
    'db:\n  password: «swordfish» # old\n  user: me',
    '    12\t  password: «swordfish»',
    'login user=me password=«swordfish» ok',
    'login with password: «hunter2», then wait',
    'password:«hunter2»',
    'password: «p@ss!word»',
    'password = «swordfish»',
    'mysql --password=«a.b1» db',
    'Server=a;Password=«abc»;Database=b',
    '[default]\naws_access_key_id = «AKIAXXXXXXXXXXXXXXXX»\naws_secret_access_key = «/ab+c/DEFghi0123456789abcdefghijklmnopqr»',
    'aws_secret_access_key=«abc/DEF+1»\naws_session_token = «Fwo//abc1==»\nregion = eu-west-1',
    "password: '«a b»'\nclient_secret = '«c»'\n'api_key' => '«d»'",
    'const apiKey: string = "«abc»";',
    'env:\n- name: DB_PASSWORD\n  value: «swordfish»\n- name: API_KEY\n  valueFrom: x\n- name: A\n  value: b',
    'passwords:\n  - «a»\n  - "«b»"\nhosts:\n  - c',
    'password: |\n  «a\n  b»\nuser: c',
    'log "A=1\\nDB_PASSWORD=«abc»\\nB=2"',
    'pem = ["«-----BEGIN PRIVATE KEY-----", "0123456789abcdefg", "-----END PRIVATE KEY-----»"]',
    'cut {"password": "«abc»',
  ]);
});

describe('URLs', () => {
  texts([
    'redis://:«pw»@host:6379/0',
    'postgres://me:«p@w»@db/app',
    'GET /a?access_token=«abc»&page=2 HTTP/1.1',
    '<a href="https://a.invalid/?b=1&amp;api_key=«abc»#top">',
    'https://a.invalid/?token=«abc»&sig=«0123456789abcdef%3D»',
    'http://a.invalid:80?to=me@b.invalid&page_token=abc123',
  ]);
});

describe('terminal escapes', () => {
  texts([`\x1b[31m«${KEY}»\x1b[0m`, `id\x1b[1;32m\x1b[K«${KEY}»`, `\\033[1m«${KEY}»`, `{"a":"\\u001b[1m«${KEY}»"}`, '\x1b[1mpassword\x1b[0m: str']);
  gives('around a name', '\x1b[31mPASSWORD\x1b[m\x1b[K=abc', `PASSWORD=${MARK}`);
  gives('inside a key', `\x1b[31mAKIA\x1b[m${KEY.slice(4)}`, MARK);
});

describe('code and logs', () => {
  texts([
    'function f(password: string, token: Token): void {}',
    'class A:\n    password: str\n    api_key: SecretStr\n    secret: Optional[str] = None',
    'connect(user=user, password=pw, token=self.token)',
    'password = getpass()\nself.password = password\n    secret = other\ntoken = tokens[0]',
    'const a = { password: req.body.password, apiKey: key, token: await get() };',
    'pub password: Option<String>,\nlet secret: &str = name;\ntoken::Kind',
    'if (password == other || token === "a") return secret => secret.id;',
    'input("Password: ") or print("password: " + a + "!")',
    "type = hidden ? 'password' : 'text'",
    "token = '('; token: 'identifier'",
    'SECRET_KEY = os.environ["SECRET_KEY"]',
    'API_KEY=$API_KEY PASSWORD="${PASSWORD}" token: ${{ secrets.TOKEN }}',
    'MAX_TOKENS=4096 TOKENIZERS_PARALLELISM=false PASSWORD_FILE=/run/a TOKEN_TTL=60',
    'Unexpected token: foo\nerror: invalid password: too short\ncat: /etc/passwd: denied\ntokens: 1234',
    'src/token.rs:12: first_pass = 12345',
    'password = base64.b16encode(a)\nprivate_key: ed25519.Ed25519PrivateKey\nrefresh_token: refreshToken',
    'debug("token=%r", a)\nToken: "#d8dee9"',
    'START = "-----BEGIN PRIVATE KEY-----"\nn = 1',
    'secrets:\n  - db_password',
    'Basic responsibilities of task-0123456789012345678901',
  ]);
});

describe('rows', () => {
  const row = (door: string, text: string): object => ({
    door,
    uuid: 'row',
    origin: { kind: 'hook' },
    message: { type: 'user', content: [{ type: 'tool_result', tool_use_id: 't', content: text }, { type: 'text', text }] },
  });
  for (const [door, expected] of Object.entries({ 'hook-context': MARK, 'tool-result': MARK, prompt: MARK, response: KEY })) {
    test(`${door} gives ${expected}`, async ($, on) => {
      const session = mock.session(on);
      await $.session.append(row(door, KEY));
      expect(session.appended()).toMatchObject([row(door, expected)]);
    });
  }
});

// A pattern that took quadratic time would use up the hook's budget, and the result would be withheld.
describe('2 MB is redacted within the budget', () => {
  const pieces = ['an ordinary line of a log, with a token in it\n', 'eyJ-', 'secret', '\\', 'password="', 'a://b:', '\x1b[1m'];
  for (const piece of pieces) {
    test(JSON.stringify(piece), { timeoutMs: 60_000 }, async ($, on) => {
      on('tool.call', () => ({ result: { output: `${piece.repeat(2e6 / piece.length)}\n${KEY}` } }));
      expect((await $.tool.call({ tool: 'query' })).result.output.slice(-MARK.length)).toBe(MARK);
    });
  }
});

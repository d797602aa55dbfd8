// Copies a value, or builds an awkward one from the fuzzer's bytes, and passes it out.

const copy = (value) => {
  if (Array.isArray(value)) return value.map(copy);
  if (value === null || typeof value !== 'object') return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, copy(field)]));
};

function build(program, e) {
  const stack = [];
  const pop = () => stack.pop();
  const steps = [
    (byte) => byte,
    (byte) => String.fromCharCode(byte * 256).repeat(byte),
    (byte) => [undefined, null, NaN, -0, 1n, Symbol(), () => {}, new Date(NaN)][byte % 8],
    () => [pop(), pop()],
    (byte) => ({ [String.fromCharCode(0xd7fe + (byte % 4))]: pop(), [byte]: pop(), ['__proto__']: pop() }),
    () => [stack.at(-1), stack.at(-1)],
    () => e,
    (byte) => Array(byte ** 4),
    (byte) => new Uint8Array(byte),
    () => new Proxy(Object(pop()), {}),
    () => {
      const { proxy, revoke } = Proxy.revocable([], {});
      revoke();
      return proxy;
    },
    () => ({ toJSON: pop }),
    () => Object.defineProperty({}, 'popped', { enumerable: true, get: pop }),
    () => {
      const shrinking = [{ toJSON: () => (shrinking.length = 0) }, pop()];
      return shrinking;
    },
    () => stack,
  ];
  for (const byte of program) stack.push(steps[byte % steps.length](byte));
  return pop();
}

export function register(on) {
  on('tool.call', ($, e, next) => next({ ...e, copy: e.program ? build(e.program, e) : copy(e.value) }));
}

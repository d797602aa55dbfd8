// Streams: reading one as an async generator, and running a hook that is one.

const ignore = () => {};

/** @param {Engine} engine */
export default function (engine) {
  /**
   * @param {Promise<unknown>} call What the engine has just given for a streaming event.
   * @param {(close: () => void) => void} [whenLeft] Decides when a stream that was left is closed.
   */
  function open(call, whenLeft = (close) => close()) {
    const serial = engine.serialOf(call);
    /** @type {unknown[]} */
    const buffered = [];
    /** @type {PromiseWithResolvers<void> | undefined} */
    let pulled;
    let [isOpen, isRead] = [true, false];
    const wake = () => {
      pulled?.resolve();
      pulled = undefined;
    };
    const end = () => {
      isOpen = false;
      wake();
    };
    call.then(end, end);

    const close = () => engine.withdraw(serial, new Error('the call was cancelled: its stream was closed'));

    function more() {
      if (!pulled) {
        pulled = Promise.withResolvers();
        engine.pull(serial, (chunk) => (buffered.push(chunk), wake()));
      }
      return pulled.promise;
    }

    async function* read() {
      isRead = true;
      try {
        while (isOpen || buffered.length > 0) {
          if (buffered.length > 0) yield buffered.shift();
          else await more();
        }
        return await call;
      } finally {
        if (isOpen) whenLeft(close);
      }
    }

    // Whoever wants only the result must not wait for a reader that never comes.
    async function readAhead() {
      while (isOpen && !isRead) await more();
    }

    const reader = read();
    const leave = reader.return.bind(reader);
    // A generator takes a `return` only after a pending read, and that read may never end.
    reader.return = (value) => {
      if (isOpen && (pulled || !isRead)) whenLeft(close);
      return leave(value);
    };
    const result = () => (readAhead(), call);
    return /** @type {AsyncGenerator & { result: Promise<unknown> }} */ (Object.defineProperty(reader, 'result', { get: result }));
  }

  /**
   * A stream of the text of an ordinary answer. `readBody` gives the pieces of one that has only begun.
   * @param {Promise<Guest>} answered
   * @param {(answer: Guest) => AsyncIterable<unknown> | undefined} [readBody]
   */
  function ofAnswer(answered, readBody) {
    const result = answered.then(({ token, ...answer }) => answer);
    result.catch(ignore);
    async function* read() {
      const answer = await answered;
      const body = readBody?.(answer);
      if (body) yield* body;
      else if (answer?.text) yield { text: answer.text };
      return result;
    }
    return Object.assign(read(), { result });
  }

  /** @type {(value: Guest) => boolean} */
  const isGenerator = (value) => value[Symbol.toStringTag] === 'AsyncGeneratorFunction';

  /**
   * Makes an ordinary hook of a generator, whose chunks go out as they are pulled.
   * @param {Fn} hook
   * @returns {Fn}
   */
  const wrap = (hook) => async ($, e, next) => {
    // A throw leaves a loop as a `break` does, and the stream must survive that. So one that was
    // left is closed only once the hook is seen to go on.
    /** @type {(() => void)[]} */
    const left = [];
    const closeLeft = () => left.splice(0).forEach((close) => close());
    /** @type {ReturnType<typeof open> | undefined} */
    let beneath;
    /** @type {(call: Fn) => Fn} */
    const streaming = (call) => (...args) => {
      closeLeft();
      return (beneath = open(call(...args), (close) => left.push(close)));
    };
    const streamingNext = new Proxy(streaming(next), { get: (_, key) => (key === 'to' ? streaming(next.to) : next[key]) });
    await engine.offer(next, false);
    const chunks = await hook($, e, streamingNext);
    if (!chunks?.[Symbol.asyncIterator]) return chunks;
    try {
      for (;;) {
        const { done, value } = await chunks.next();
        closeLeft();
        if (done) return value ?? (await beneath?.result);
        await engine.offer(next, true, value);
      }
    } finally {
      chunks.return().catch(ignore);
    }
  };

  return { open, ofAnswer, isGenerator, wrap };
}

// Written by `modrail attach`, and removed by `modrail detach`. It only relays: every rule is in modrail.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';

/**
 * @typedef {object} Outcome What the agent is to do. Whatever is not set stays as it is.
 * @property {string} [refusal]
 * @property {string} [question]
 * @property {Record<string, unknown>} [input]
 * @property {string} [text]
 * @property {boolean} [isError]
 * @property {string[]} context
 * @property {string[]} messages
 * @property {Foreign} [data]
 */

/** @type {{ binary: string, attachment: string, failures: Record<string, Outcome> }} */
const SETUP = JSON.parse('{}');

/**
 * Gives a function that tells the Mods of one moment.
 * @param {string} cwd
 * @param {(message: string) => void} show
 * @returns {(moment: string, event?: object) => Promise<Outcome>}
 */
export function connect(cwd, show) {
  const session = randomUUID();
  return (moment, event) =>
    new Promise((resolve) => {
      const child = execFile(SETUP.binary, ['hook', moment, SETUP.attachment], { maxBuffer: Infinity }, (error, output) => {
        /** @type {Outcome} */
        let outcome = SETUP.failures[moment];
        try {
          if (!error) outcome = JSON.parse(output);
        } catch {
          // An answer that cannot be read is a failure too.
        }
        for (const message of outcome.messages) show(message);
        resolve(outcome);
      });
      child.stdin?.on('error', () => {});
      child.stdin?.end(JSON.stringify({ session_id: session, cwd, ...event }));
    });
}

/**
 * Agents keep the object that they passed, so a new input goes into it.
 * @param {Record<string, unknown>} input
 * @param {Outcome} outcome
 */
export function rewrite(input, outcome) {
  if (!outcome.input) return;
  for (const key of Object.keys(input)) delete input[key];
  Object.assign(input, outcome.input);
}

/** @type {(parts: Foreign[]) => string} */
export const textOf = (parts) => parts.flatMap((part) => part.text ?? part.resource?.text ?? []).join('\n');

/** @type {(text: string, outcome: Outcome) => string} */
export const withContext = (text, outcome) => [outcome.text ?? text, ...outcome.context].join('\n\n');

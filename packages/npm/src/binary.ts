import { createRequire } from 'node:module';
import { ModrailError } from './errors.js';

/** The path of the `modrail` binary in this platform's package. */
export function binaryPath(): string {
  const name = `modrail-${process.platform}-${process.arch}`;
  try {
    return createRequire(import.meta.url).resolve(`${name}/bin/modrail`);
  } catch {
    const remedy = process.platform === 'win32' ? 'on Windows, use WSL' : 'install its tarball, or give `binary`';
    throw new ModrailError('load', `the package ${name}, which holds the modrail binary, is missing; ${remedy}`);
  }
}

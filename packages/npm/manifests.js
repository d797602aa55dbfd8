// Writes the manifests of the two packages that `pack` makes.

import { readFileSync, writeFileSync } from 'node:fs';

const PLATFORMS = ['linux-x64', 'linux-arm64', 'darwin-x64', 'darwin-arm64'];

const [stage, platform] = process.argv.slice(2);
if (!PLATFORMS.includes(platform)) {
  console.error(`pack: the platform is one of ${PLATFORMS.join(', ')}, and not ${platform}`);
  process.exit(2);
}

const read = (path) => readFileSync(new URL(path, import.meta.url), 'utf8');
const write = (folder, manifest) =>
  writeFileSync(`${stage}/${folder}/package.json`, `${JSON.stringify(manifest, null, 2)}\n`);

const [, version] = read('../../Cargo.toml').match(/^\[workspace\.package\]$[^]*?^version = "(.+)"$/m);
const { name, private: _private, devDependencies: _tools, ...client } = JSON.parse(read('package.json'));
const optionalDependencies = Object.fromEntries(PLATFORMS.map((each) => [`${name}-${each}`, version]));
write('client', { name, version, ...client, optionalDependencies });

const [os, cpu] = platform.split('-');
write('platform', {
  name: `${name}-${platform}`,
  version,
  description: `The modrail binary for ${platform}`,
  license: client.license,
  os: [os],
  cpu: [cpu],
  preferUnplugged: true,
});

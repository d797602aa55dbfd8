import js from '@eslint/js';
import typescript from 'typescript-eslint';

export default [
  { ignores: ['**/target', 'book/html'] },
  js.configs.recommended,
  ...typescript.configs.recommended,
  {
    rules: {
      // tsc knows which globals each folder has.
      'no-undef': 'off',
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_|^\\$$', ignoreRestSiblings: true }],
    },
  },
];

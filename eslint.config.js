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
  {
    // These suites pass odd values on purpose.
    files: ['tests/suites/**'],
    rules: {
      '@typescript-eslint/no-explicit-any': 'off',
      '@typescript-eslint/no-unused-vars': ['error', { args: 'none', ignoreRestSiblings: true }],
    },
  },
];

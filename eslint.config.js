import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['**/target/'] },
  js.configs.recommended,
  { rules: { eqeqeq: 'error', 'no-var': 'error', 'prefer-const': 'error' } },
  { files: ['examples/**/*.js', 'interop/**/*.js'], languageOptions: { globals: globals.node } },
  {
    files: ['server/**/*.js'],
    languageOptions: { globals: globals.browser },
    // These would turn a user's text into markup.
    rules: { 'no-restricted-imports': ['error', { patterns: ['lit-html/directives/unsafe-*', 'lit-html/static.js'] }] },
  },
];
